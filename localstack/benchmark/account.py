"""One case's account in the emulator."""

import json
import os
import time
import urllib.request
from dataclasses import dataclass
from typing import Any

type Json = dict[str, Any]

REGION = "us-west-2"
ZONES = (f"{REGION}a", f"{REGION}b")


@dataclass(frozen=True)
class Network:
    vpc: str
    public: list[str]
    private: list[str]


def _control(method: str, path: str, body: Json) -> Any:
    url = os.environ["EKSUP_TEST_CONTROL"] + path
    request = urllib.request.Request(url, json.dumps(body).encode(), method=method)
    with urllib.request.urlopen(request) as response:
        return json.load(response)


class Account:
    def __init__(self) -> None:
        self._keys = _control("POST", "/accounts", {"pid": os.getpid()})
        # The principal of the job's access entry.
        self.operator: str = self.control("POST", "principals", name="ops", kind="role")["arn"]

    @property
    def environment(self) -> dict[str, str]:
        return {
            **os.environ,
            "AWS_ACCESS_KEY_ID": self._keys["accessKeyId"],
            "AWS_SECRET_ACCESS_KEY": self._keys["secretAccessKey"],
        }

    def control(self, method: str, route: str, /, **body: Any) -> Any:
        return _control(method, f"/accounts/{self._keys['id']}/{route}", body)

    def set_delays(self, **seconds: float) -> None:
        self.control("PATCH", "settings", delays=seconds)

    def take_calls(self) -> list[Json]:
        """The calls and events since the last time."""
        calls = self.control("GET", "calls")
        self.control("DELETE", "calls")
        return calls

    def ready_instances(self) -> int:
        return sum(each["ready"] for each in self.control("GET", "instances"))

    def close(self) -> None:
        self.control("DELETE", "")

    def create_network(self) -> Network:
        """A public and a private subnet in each zone, and one NAT gateway."""
        vpc = self._ec2("CreateVpc", CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        self._ec2("ModifyVpcAttribute", VpcId=vpc, EnableDnsHostnames={"Value": True})
        gateway = self._ec2("CreateInternetGateway")["InternetGateway"]["InternetGatewayId"]
        self._ec2("AttachInternetGateway", VpcId=vpc, InternetGatewayId=gateway)
        public = self._create_subnets(vpc, 0, GatewayId=gateway)
        address = self._ec2("AllocateAddress", Domain="vpc")["AllocationId"]
        created = self._ec2("CreateNatGateway", SubnetId=public[0], AllocationId=address)
        while self._ec2("DescribeNatGateways")["NatGateways"][0]["State"] != "available":
            time.sleep(0.1)
        nat = created["NatGateway"]["NatGatewayId"]
        return Network(vpc, public, self._create_subnets(vpc, 64, NatGatewayId=nat))

    def _create_subnets(self, vpc: str, first_block: int, **way_out: str) -> list[str]:
        table = self._ec2("CreateRouteTable", VpcId=vpc)["RouteTable"]["RouteTableId"]
        self._ec2("CreateRoute", RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", **way_out)
        subnets = []
        for number, zone in enumerate(ZONES):
            block = f"10.0.{first_block + 16 * number}.0/20"
            created = self._ec2("CreateSubnet", VpcId=vpc, CidrBlock=block, AvailabilityZone=zone)
            subnets.append(created["Subnet"]["SubnetId"])
            self._ec2("AssociateRouteTable", RouteTableId=table, SubnetId=subnets[-1])
        return subnets

    def _ec2(self, action: str, **params: Any) -> Json:
        return self.control("POST", "aws", service="ec2", action=action, params=params)
