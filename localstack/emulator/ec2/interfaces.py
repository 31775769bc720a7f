"""Network interfaces, which are what pins a subnet or a security group."""

from collections.abc import Iterable
from typing import Any

from emulator.core.account import Region
from emulator.core.base import AwsError, Json
from emulator.core.dispatch import Call, handles
from emulator.ec2 import resources


def create_managed(
    region: Region, subnet_id: str, group_ids: Iterable[str], description: str
) -> str:
    """An interface that a service owns, and that users cannot delete."""
    interface = region.ec2.create_network_interface(
        resources.get(region, "subnet", subnet_id), None, description=description
    )
    make_managed(region, interface, group_ids)
    return interface.id


def make_managed(region: Region, interface: Any, group_ids: Iterable[str]) -> None:
    interface.status = "in-use"
    interface.requester_managed = True
    interface._group_set = [resources.get(region, "sg", group_id) for group_id in group_ids]


def remove(region: Region, interface_ids: Iterable[str]) -> None:
    for interface_id in interface_ids:
        region.ec2.enis.pop(interface_id, None)


@handles("ec2", "CreateNetworkInterface")
def create_network_interface(call: Call) -> Json:
    # moto would make up a group that does not exist.
    for group_id in call.params.get("Groups", []):
        resources.get(call.region, "sg", group_id)
    return call.upstream()


@handles("ec2", "DeleteNetworkInterface")
def delete_network_interface(call: Call) -> Json:
    interface = resources.get(call.region, "eni", call.params["NetworkInterfaceId"])
    if interface.status == "in-use":
        message = f"Network interface '{interface.id}' is currently in use."
        raise AwsError("InvalidParameterValue", message)
    return call.upstream()
