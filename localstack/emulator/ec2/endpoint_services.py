"""The AWS services that have VPC endpoints. moto's list lacks several that EKS needs."""

from emulator.core.base import Json
from emulator.core.dispatch import Call, handles

SERVICES = (
    *("autoscaling", "cloudformation", "ec2", "ec2messages", "ecr.api", "ecr.dkr", "eks"),
    *("eks-auth", "elasticfilesystem", "elasticloadbalancing", "kms", "logs", "monitoring", "s3"),
    *("secretsmanager", "sns", "sqs", "ssm", "ssmmessages", "sts", "xray"),
)


@handles("ec2", "DescribeVpcEndpointServices")
def describe_vpc_endpoint_services(call: Call) -> Json:
    zones = [zone.name for zone in call.region.ec2.describe_availability_zones()]
    names = [f"com.amazonaws.{call.region.name}.{service}" for service in SERVICES]
    wanted = call.params.get("ServiceNames") or names
    return {
        "ServiceDetails": [
            {"ServiceName": name, "Owner": "amazon", "AvailabilityZones": zones}
            for name in names
            if name in wanted
        ]
    }
