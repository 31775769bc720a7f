"""What EKS's access policies allow, in outline."""

from fnmatch import fnmatchcase

from emulator.core.base import Json

CLUSTER_ADMIN = "AmazonEKSClusterAdminPolicy"
NAMES = (
    CLUSTER_ADMIN,
    *(f"AmazonEKS{name}Policy" for name in ("Admin", "AdminView", "Edit", "View")),
    # These are for EKS's own components, and grant nothing here.
    *(f"AmazonEKS{name}Policy" for name in ("AutoNode", "Hybrid", "ClusterInsights", "Event")),
    *(f"AmazonEKS{name}Policy" for name in ("Compute", "BlockStorage", "LoadBalancing")),
    *("AmazonEKSNetworkingPolicy", "AmazonEKSSecretReaderPolicy", "AmazonEMRJobPolicy"),
)
READING = ("get", "list", "watch")
ROLES = ("roles", "rolebindings")
CLUSTER_WIDE = (
    *("nodes", "persistentvolumes", "clusterroles", "clusterrolebindings", "storageclasses"),
    *("customresourcedefinitions", "ingressclasses", "priorityclasses", "apiservices"),
)


def policy_arn(partition: str, name: str) -> str:
    return f"arn:{partition}:eks::aws:cluster-access-policy/{name}"


def allows(association: Json, request: Json) -> bool:
    """Whether an associated policy allows the spec of a SubjectAccessReview."""
    name, scope = association["policyArn"].rpartition("/")[2], association["accessScope"]
    attributes = request.get("resourceAttributes") or request["nonResourceAttributes"]
    resource, reads = attributes.get("resource"), attributes.get("verb") in READING
    if scope["type"] == "namespace":
        namespace = attributes.get("namespace")
        if not (namespace and any(fnmatchcase(namespace, each) for each in scope["namespaces"])):
            return False
    ordinary = resource and resource not in CLUSTER_WIDE and (reads or resource != "namespaces")
    granted = {
        CLUSTER_ADMIN: True,
        "AmazonEKSAdminViewPolicy": reads,
        "AmazonEKSAdminPolicy": ordinary,
        "AmazonEKSEditPolicy": ordinary and resource not in ROLES,
        "AmazonEKSViewPolicy": ordinary and reads and resource not in (*ROLES, "secrets"),
    }
    return bool(granted.get(name))
