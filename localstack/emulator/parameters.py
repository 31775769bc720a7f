"""SSM's public parameters for EKS images. LocalStack keeps all others."""

from emulator.core.account import Region
from emulator.core.base import AwsError, Json, timestamp
from emulator.core.dispatch import Call, handles
from emulator.ec2.images import Images

PUBLIC = "/aws/service/"


def _public(region: Region, name: str) -> Json | None:
    images = region.store(Images)
    if name not in images.parameters():
        return None
    return {
        "Name": name,
        "Type": "String",
        "Value": images.parameters()[name],
        "Version": images.newest_build,
        "LastModifiedDate": timestamp(),
        "ARN": f"arn:{region.partition}:ssm:{region.name}::parameter{name}",
        "DataType": "text",
    }


@handles("ssm", "GetParameter")
def get_parameter(call: Call) -> Json:
    name = call.params["Name"]
    if not name.startswith(PUBLIC):
        return call.upstream()
    if parameter := _public(call.region, name):
        return {"Parameter": parameter}
    raise AwsError("ParameterNotFound", f"Parameter {name} not found.")


@handles("ssm", "GetParameters")
def get_parameters(call: Call) -> Json:
    names = call.params["Names"]
    private = [name for name in names if not name.startswith(PUBLIC)]
    reply = call.upstream({**call.params, "Names": private}) if private else {}
    public = {name: _public(call.region, name) for name in names if name not in private}
    unknown = [name for name, parameter in public.items() if not parameter]
    return {
        "Parameters": [*reply.get("Parameters", []), *filter(None, public.values())],
        "InvalidParameters": [*reply.get("InvalidParameters", []), *unknown],
    }


@handles("ssm", "GetParametersByPath")
def get_parameters_by_path(call: Call) -> Json:
    folder = call.params["Path"].rstrip("/") + "/"
    if not folder.startswith(PUBLIC):
        return call.upstream()
    names = [
        name
        for name in call.region.store(Images).parameters()
        if name.startswith(folder)
        and (call.params.get("Recursive") or "/" not in name.removeprefix(folder))
    ]
    return {"Parameters": [_public(call.region, name) for name in names]}
