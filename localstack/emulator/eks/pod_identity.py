"""Pod identity associations."""

import secrets

from emulator.core.base import Json, omit, pick, timestamp
from emulator.core.dispatch import Call, handles
from emulator.eks.cluster import Cluster, cluster_of
from emulator.eks.errors import bad_parameter, bad_request, check_tags, in_use, not_found
from emulator.iam.roles import trusts, visible_role

SUMMARY = (
    "clusterName",
    "namespace",
    "serviceAccount",
    "associationArn",
    "associationId",
    "ownerArn",
)


def check(cluster: Cluster, wanted: Json, owner_arn: str = "") -> None:
    _check_role(cluster, wanted["roleArn"])
    for other in cluster.pod_identities.values():
        same = all(other[key] == wanted[key] for key in ("namespace", "serviceAccount"))
        if same and other.get("ownerArn") != owner_arn:
            raise in_use(f"Association already exists: {other['associationId']}")


def _check_role(cluster: Cluster, arn: str) -> None:
    role = visible_role(cluster.region, arn)
    if not role:
        raise bad_parameter("Role provided in the request does not exist.")
    if not (trusts(role, "pods.eks") and trusts(role, "pods.eks", "sts:TagSession")):
        raise bad_parameter("Trust policy of the role provided is invalid.")


def add(cluster: Cluster, wanted: Json) -> Json:
    key = f"a-{secrets.token_hex(9)[:17]}"
    cluster.pod_identities[key] = {
        "disableSessionTags": False,
        **omit(wanted, "clientRequestToken"),
        "clusterName": cluster.name,
        "associationId": key,
        "associationArn": cluster.region.arn("eks", f"podidentityassociation/{cluster.name}/{key}"),
        "createdAt": timestamp(),
        "modifiedAt": timestamp(),
        "tags": check_tags(wanted.get("tags", {})),
    }
    return cluster.pod_identities[key]


def _association(call: Call) -> Json:
    association = cluster_of(call).pod_identities.get(call.params["associationId"])
    if not association:
        raise not_found(f"Association {call.params['associationId']} was not found.")
    if "ownerArn" in association and not call.action.startswith("Describe"):
        raise bad_request("The association belongs to an add-on; change it through the add-on.")
    return association


@handles("eks", "CreatePodIdentityAssociation")
def create_association(call: Call) -> Json:
    cluster = cluster_of(call)
    cluster.require_active(even_while_updating=True)
    check(cluster, call.params)
    return {"association": add(cluster, call.params)}


@handles("eks", "UpdatePodIdentityAssociation")
def update_association(call: Call) -> Json:
    association = _association(call)
    _check_role(cluster_of(call), call.params.get("roleArn") or association["roleArn"])
    association.update(omit(call.params, "clientRequestToken"), modifiedAt=timestamp())
    for field in [field for field, value in association.items() if value == ""]:
        del association[field]
    return {"association": association}


@handles("eks", "DescribePodIdentityAssociation")
def describe_association(call: Call) -> Json:
    return {"association": _association(call)}


@handles("eks", "DeletePodIdentityAssociation")
def delete_association(call: Call) -> Json:
    return {"association": cluster_of(call).pod_identities.pop(_association(call)["associationId"])}


@handles("eks", "ListPodIdentityAssociations")
def list_associations(call: Call) -> Json:
    wanted = pick(call.params, "namespace", "serviceAccount")
    return {
        "associations": [
            pick(association, *SUMMARY)
            for association in cluster_of(call).pod_identities.values()
            if pick(association, *wanted) == wanted
        ]
    }
