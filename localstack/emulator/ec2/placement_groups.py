"""Placement groups, which LocalStack lacks."""

from emulator.core.account import Region, Store
from emulator.core.base import AwsError, Json, ec2_id
from emulator.core.dispatch import Call, handles
from emulator.ec2.resources import requested_tags, tags_field, tags_of


class PlacementGroups(Store):
    def __init__(self, region: Region) -> None:
        super().__init__(region)
        self.by_name: dict[str, Json] = {}

    def describe(self, name: str) -> Json:
        group = self.by_name[name]
        return {**group, **tags_field(self.region, group["GroupId"])}


def _unknown(name: str) -> AwsError:
    return AwsError("InvalidPlacementGroup.Unknown", f"The Placement Group '{name}' is unknown.")


@handles("ec2", "CreatePlacementGroup")
def create_placement_group(call: Call) -> Json:
    groups, name = call.region.store(PlacementGroups), call.params["GroupName"]
    if name in groups.by_name:
        message = f"The Placement Group '{name}' already exists."
        raise AwsError("InvalidPlacementGroup.Duplicate", message)
    group_id = ec2_id("pg")
    groups.by_name[name] = {
        "GroupId": group_id,
        "GroupName": name,
        "State": "available",
        "Strategy": call.params["Strategy"],
    }
    tags_of(call.region, group_id).update(requested_tags(call.params, "placement-group"))
    return {"PlacementGroup": groups.describe(name)}


@handles("ec2", "DescribePlacementGroups")
def describe_placement_groups(call: Call) -> Json:
    groups = call.region.store(PlacementGroups)
    found = [groups.describe(name) for name in groups.by_name]
    for member in ("GroupName", "GroupId"):
        if wanted := call.params.get(f"{member}s"):
            found = [group for group in found if group[member] in wanted]
            if absent := set(wanted) - {group[member] for group in found}:
                raise _unknown(min(absent))
    return {"PlacementGroups": found}


@handles("ec2", "DeletePlacementGroup")
def delete_placement_group(call: Call) -> Json:
    name = call.params["GroupName"]
    if call.region.store(PlacementGroups).by_name.pop(name, None) is None:
        raise _unknown(name)
    return {}
