"""Keeps track of who holds which keys, as the token check needs their secrets."""

import time

from emulator.core.base import AwsError, Json
from emulator.core.dispatch import Call, handles
from emulator.core.world import WORLD, Principal
from emulator.iam.roles import trusted, visible_role


@handles("sts", "GetCallerIdentity")
def get_caller_identity(call: Call) -> Json:
    caller = call.caller
    assert caller, "only clients ask who they are"
    return {
        "Account": caller.account.id,
        "Arn": caller.caller_arn(call.region.partition),
        "UserId": f"{caller.unique_id}:{caller.session}" if caller.session else caller.unique_id,
    }


@handles("sts", "AssumeRole")
def assume_role(call: Call) -> Json:
    caller, arn, partition = call.caller, call.params["RoleArn"], call.region.partition
    assert caller, "only clients assume roles"
    owner = WORLD.accounts.get(arn.split(":")[4]) if arn.count(":") >= 5 else None
    role = visible_role(owner.region(call.region.name), arn) if owner else None
    root = f"arn:{partition}:iam::{caller.account.id}:root"
    names = {"*", caller.account.id, root, caller.iam_arn(partition)}
    if not owner or not role or not names & set(trusted(role, "AWS")):
        who = caller.caller_arn(partition)
        message = f"User: {who} is not authorized to perform: sts:AssumeRole on resource: {arn}"
        raise AwsError("AccessDenied", message, 403)
    reply = call.upstream()
    keys = reply["Credentials"]
    WORLD.add_principal(
        Principal(
            *(owner, role.name, role.path, call.params["RoleSessionName"], role.id),
            key_id=keys["AccessKeyId"],
            secret=keys["SecretAccessKey"],
            session_token=keys["SessionToken"],
            expires=time.time() + call.params.get("DurationSeconds", 3600),
        )
    )
    return reply


@handles("iam", "CreateAccessKey")
def create_access_key(call: Call) -> Json:
    reply = call.upstream()
    keys = reply["AccessKey"]
    user = call.region.iam.get_user(keys["UserName"])
    WORLD.add_principal(
        Principal(
            *(call.region.account, user.name, user.path),
            unique_id=user.id,
            key_id=keys["AccessKeyId"],
            secret=keys["SecretAccessKey"],
        )
    )
    return reply
