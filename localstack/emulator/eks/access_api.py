"""The calls for access entries and their policies."""

import re

from emulator.core.base import Json, pick, timestamp
from emulator.core.dispatch import Call, handles
from emulator.core.world import WORLD
from emulator.eks import access_policies
from emulator.eks.cluster import cluster_of
from emulator.eks.errors import bad_parameter, bad_request, check_tags, in_use, not_found
from emulator.eks.identity import NODE_TYPES, Access, Entry
from emulator.iam.roles import visible_role

RESERVED_USERNAMES = ("system:", "eks:", "aws:", "amazon:", "iam:")


def _access(call: Call) -> Access:
    cluster = cluster_of(call)
    cluster.require_active(even_while_updating=True)
    if cluster.access.mode == "CONFIG_MAP":
        raise bad_request(
            "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] "
            "to perform this operation."
        )
    return cluster.access


def _entry(call: Call) -> Entry:
    entry = _access(call).entries.get(call.params["principalArn"])
    if not entry:
        raise not_found("The specified principalArn could not be found.")
    return entry


def _unique_id(call: Call, arn: str) -> str | None:
    """The principal's id. Accounts that the emulator does not hold are taken on trust."""
    region = call.region
    form = re.fullmatch(rf"arn:{region.partition}:iam::(\d{{12}}):(root|(user|role)/.+)", arn)
    if form and ":role/aws-service-role/" not in arn:
        if form[1] != region.account.id or form[2] == "root":
            return None
        users = (user for user in region.iam.users.values() if user.arn == arn)
        if found := visible_role(region, arn) or next(users, None):
            return found.id
        for principal in list(WORLD.principals.values()):
            if not principal.session and principal.iam_arn(region.partition) == arn:
                return principal.unique_id
    raise bad_parameter("The specified principalArn is invalid: invalid principal.")


def _check_names(kind: str, params: Json) -> None:
    groups, username = params.get("kubernetesGroups", []), params.get("username", "")
    if kind != "STANDARD" and (groups or username):
        raise bad_parameter(f"An entry of type {kind} takes no kubernetesGroups or username.")
    for group in groups:
        if group.startswith("system:"):
            raise bad_parameter(f"The kubernetes group name {group} cannot start with system:")
    if username.startswith(RESERVED_USERNAMES):
        raise bad_parameter(f"The username must not begin with {', '.join(RESERVED_USERNAMES)}")


@handles("eks", "CreateAccessEntry")
def create_access_entry(call: Call) -> Json:
    access, params = _access(call), call.params
    arn, kind = params["principalArn"], params.get("type", "STANDARD")
    if kind != "STANDARD" and kind not in NODE_TYPES:
        raise bad_parameter(f"The type must be STANDARD or one of {', '.join(NODE_TYPES)}.")
    if arn in access.entries:
        raise in_use("The specified access entry resource is already in use on this cluster.")
    if kind != "STANDARD" and not arn.startswith(call.region.arn("iam", "role/")):
        raise bad_parameter(f"An entry of type {kind} needs a role of the cluster's account.")
    _check_names(kind, params)
    check_tags(params.get("tags", {}))
    document = access.add(arn, _unique_id(call, arn), kind).document
    document.update(
        {k: v for k, v in pick(params, "username", "kubernetesGroups", "tags").items() if v}
    )
    return {"accessEntry": document}


@handles("eks", "UpdateAccessEntry")
def update_access_entry(call: Call) -> Json:
    document = _entry(call).document
    _check_names(document["type"], call.params)
    if document["type"] == "STANDARD":
        document.update(pick(call.params, "username", "kubernetesGroups"), modifiedAt=timestamp())
    return {"accessEntry": document}


@handles("eks", "DescribeAccessEntry")
def describe_access_entry(call: Call) -> Json:
    return {"accessEntry": _entry(call).document}


@handles("eks", "DeleteAccessEntry")
def delete_access_entry(call: Call) -> Json:
    del _access(call).entries[_entry(call).document["principalArn"]]
    return {}


@handles("eks", "ListAccessEntries")
def list_access_entries(call: Call) -> Json:
    policy = call.params.get("associatedPolicyArn")
    entries = sorted(_access(call).entries.items())
    return {
        "accessEntries": [arn for arn, each in entries if not policy or policy in each.policies]
    }


@handles("eks", "ListAccessPolicies")
def list_access_policies(call: Call) -> Json:
    return {
        "accessPolicies": [
            {"name": name, "arn": access_policies.policy_arn(call.region.partition, name)}
            for name in access_policies.NAMES
        ]
    }


@handles("eks", "AssociateAccessPolicy")
def associate_access_policy(call: Call) -> Json:
    entry, arn, scope = _entry(call), call.params["policyArn"], call.params["accessScope"]
    if entry.document["type"] not in ("STANDARD", "EC2"):
        raise bad_parameter('This operation can only be performed on entries of type "STANDARD".')
    if arn not in [policy["arn"] for policy in list_access_policies(call)["accessPolicies"]]:
        raise not_found("The specified policyArn could not be found.")
    if "type" not in scope or (scope["type"] == "namespace") != bool(scope.get("namespaces")):
        raise bad_parameter(
            "An access scope has namespaces if, and only if, its type is namespace."
        )
    names = pick(call.params, "clusterName", "principalArn")
    return {**names, "associatedAccessPolicy": entry.associate(arn, scope)}


@handles("eks", "DisassociateAccessPolicy")
def disassociate_access_policy(call: Call) -> Json:
    if not _entry(call).policies.pop(call.params["policyArn"], None):
        raise not_found("The specified policyArn is not associated with the access entry.")
    return {}


@handles("eks", "ListAssociatedAccessPolicies")
def list_associated_access_policies(call: Call) -> Json:
    names = pick(call.params, "clusterName", "principalArn")
    return {**names, "associatedAccessPolicies": list(_entry(call).policies.values())}
