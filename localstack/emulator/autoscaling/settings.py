"""Checks a group's settings, and fills in what AWS would."""

from emulator.autoscaling.group import invalid, launch_choices
from emulator.core.account import Region
from emulator.core.base import AwsError, Json, not_modelled
from emulator.ec2.instances import check_launch
from emulator.ec2.launch_templates import LaunchTemplates
from emulator.ec2.resources import everything

DISTRIBUTION_DEFAULTS = {
    "OnDemandAllocationStrategy": "prioritized",
    "OnDemandBaseCapacity": 0,
    "OnDemandPercentageAboveBaseCapacity": 100,
    "SpotAllocationStrategy": "lowest-price",
}
SPOT_STRATEGIES = (
    *("lowest-price", "capacity-optimized"),
    *("capacity-optimized-prioritized", "price-capacity-optimized"),
)


def check_sizes(config: Json) -> None:
    low, desired, high = config["MinSize"], config["DesiredCapacity"], config["MaxSize"]
    if not 0 <= low <= high:
        raise invalid(f"Max bound, {high}, must be greater than or equal to min bound, {low}")
    if not low <= desired <= high:
        raise invalid(
            f"Desired capacity:{desired} must be between the specified min size:{low} "
            f"and max size:{high}"
        )


def resolve_templates(region: Region, params: Json) -> None:
    """Gives each template reference in a request its id, name and version, in place."""
    if "LaunchConfigurationName" in params or "InstanceId" in params:
        raise not_modelled("groups without a launch template")
    if "LaunchTemplate" in params and "MixedInstancesPolicy" in params:
        raise invalid("Valid requests must contain either LaunchTemplate or MixedInstancesPolicy")
    mixed = params.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {})
    holders = [mixed, *mixed.get("Overrides", [])]
    references = [
        params.get("LaunchTemplate"),
        *(h.get("LaunchTemplateSpecification") for h in holders),
    ]
    for reference in filter(None, references):
        try:
            reference.update(region.store(LaunchTemplates).find(reference).reference())
        except AwsError as error:
            raise _bad_template(error) from error
        reference.setdefault("Version", "$Default")


def check_placement(region: Region, config: Json) -> None:
    """Like AWS, makes a dry run of a launch."""
    if "LaunchTemplate" not in config and "MixedInstancesPolicy" not in config:
        raise invalid("Valid requests must contain either LaunchTemplate or MixedInstancesPolicy")
    if "VPCZoneIdentifier" not in config:
        raise invalid("At least one VPC subnet is required.")
    subnets = everything(region, "subnet")
    subnet_ids = [subnet_id.strip() for subnet_id in config["VPCZoneIdentifier"].split(",")]
    for subnet_id in subnet_ids:
        if subnet_id not in subnets:
            raise invalid(f"The subnet ID '{subnet_id}' does not exist")
    if len({subnets[subnet_id].vpc_id for subnet_id in subnet_ids}) > 1:
        raise invalid("All subnets must belong to the same VPC")
    if policy := config.get("MixedInstancesPolicy"):
        _check_mixed_policy(region, policy)
    try:
        for _, data in launch_choices(region, config):
            if "InstanceType" not in data:
                raise invalid("The request must contain the parameter InstanceType")
            check_launch(region, data, subnet_ids[0])
    except AwsError as error:
        raise _bad_template(error) from error


def _check_mixed_policy(region: Region, policy: Json) -> None:
    distribution = DISTRIBUTION_DEFAULTS | policy.get("InstancesDistribution", {})
    if distribution["SpotAllocationStrategy"] not in SPOT_STRATEGIES:
        raise invalid(f"SpotAllocationStrategy must be one of {', '.join(SPOT_STRATEGIES)}")
    if distribution["SpotAllocationStrategy"] == "lowest-price":
        distribution.setdefault("SpotInstancePools", 2)
    elif "SpotInstancePools" in distribution:
        raise invalid("SpotInstancePools is only for the lowest-price allocation strategy")
    if not 0 <= distribution["OnDemandPercentageAboveBaseCapacity"] <= 100:
        raise invalid("OnDemandPercentageAboveBaseCapacity must be between 0 and 100")
    if distribution.get("SpotMaxPrice") == "":
        del distribution["SpotMaxPrice"]
    policy["InstancesDistribution"] = distribution

    mixed = policy.get("LaunchTemplate", {})
    if "LaunchTemplateSpecification" not in mixed:
        raise invalid("A mixed instances policy needs a LaunchTemplateSpecification")
    types = [override.get("InstanceType") for override in mixed.get("Overrides", [])]
    if None in types:
        raise not_modelled("overrides without an instance type")
    if len(set(types)) < len(types):
        raise invalid("Cannot add same instance type override more than once")
    reference = mixed["LaunchTemplateSpecification"]
    template = region.store(LaunchTemplates).by_id.get(reference["LaunchTemplateId"])
    if template and "InstanceMarketOptions" in template.data(reference["Version"]):
        raise invalid(
            "Incompatible launch template: You cannot use a launch template that is set to request "
            "Spot Instances (InstanceMarketOptions) with a mixed instances policy."
        )


def _bad_template(error: AwsError) -> AwsError:
    return invalid(f"You must use a valid fully-formed launch template. {error.message}")
