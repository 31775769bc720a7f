"""Instance types and where they are offered, from the data that moto carries."""

from functools import cache

from moto.ec2.models.instance_types import INSTANCE_TYPE_OFFERINGS, INSTANCE_TYPES

from emulator.core.base import AwsError, Json
from emulator.core.dispatch import Call, handles


def architectures(instance_type: str) -> list[str]:
    """Empty for a type that does not exist."""
    processor = INSTANCE_TYPES.get(instance_type, {}).get("ProcessorInfo", {})
    return processor.get("SupportedArchitectures", [])


def capacity(instance_type: str) -> dict[str, str]:
    """What a Node of this type reports."""
    facts = INSTANCE_TYPES[instance_type]
    return {
        "cpu": str(facts["VCpuInfo"]["DefaultVCpus"]),
        "memory": f"{facts['MemoryInfo']['SizeInMiB']}Mi",
        "pods": "110",
    }


def is_offered(instance_type: str, region: str, zone: str) -> bool:
    offerings = _offerings(region)
    return not offerings or (instance_type, zone) in offerings


@cache
def _offerings(region: str) -> set[tuple[str, str]]:
    """Empty for the regions of which moto knows nothing."""
    offerings = INSTANCE_TYPE_OFFERINGS["availability-zone"].get(region, [])
    return {(offering["InstanceType"], offering["Location"]) for offering in offerings}


@handles("ec2", "DescribeInstanceTypes")
def describe_instance_types(call: Call) -> Json:
    if "Filters" in call.params:
        return call.upstream()
    names = call.params.get("InstanceTypes") or INSTANCE_TYPES
    if unknown := [name for name in names if name not in INSTANCE_TYPES]:
        message = f"The following supplied instance types do not exist: [{', '.join(unknown)}]"
        raise AwsError("InvalidInstanceType", message)
    return {"InstanceTypes": [INSTANCE_TYPES[name] for name in dict.fromkeys(names)]}


@handles("ec2", "DescribeInstanceTypeOfferings")
def describe_instance_type_offerings(call: Call) -> Json:
    region = call.region
    if _offerings(region.name):
        return call.upstream()
    # Where moto has no data, everything is offered everywhere.
    kind = call.params.get("LocationType", "region")
    zones = region.ec2.describe_availability_zones()
    places = {
        "availability-zone": [zone.name for zone in zones],
        "availability-zone-id": [zone.zone_id for zone in zones],
    }.get(kind, [region.name])
    wanted = {each["Name"]: each["Values"] for each in call.params.get("Filters", [])}
    return {
        "InstanceTypeOfferings": [
            {"InstanceType": name, "LocationType": kind, "Location": place}
            for name in wanted.get("instance-type", INSTANCE_TYPES)
            for place in wanted.get("location", places)
            if name in INSTANCE_TYPES and place in places
        ]
    }
