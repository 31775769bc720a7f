"""Maps IAM principals to Kubernetes users, through access entries and aws-auth."""

import logging
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import yaml

from emulator.core.account import Region
from emulator.core.base import Json, timestamp
from emulator.core.world import Principal
from emulator.eks import access_policies, tokens
from emulator.iam.roles import without_path
from emulator.kube.plane import AWS_AUTH, SYSTEM, Job
from emulator.kube.server import ApiServer

LOG = logging.getLogger(__name__)
NODE_USER = "system:node:{{EC2PrivateDNSName}}"
NODE_GROUPS = ["system:bootstrappers", "system:nodes"]
SESSION_USER = "system:node:{{SessionName}}"
# The user and groups of each type of entry that EKS fills in by itself.
NODE_TYPES = {
    "EC2_LINUX": (NODE_USER, NODE_GROUPS),
    "EC2_WINDOWS": (NODE_USER, [*NODE_GROUPS, "eks:kube-proxy-windows"]),
    "FARGATE_LINUX": (SESSION_USER, [*NODE_GROUPS, "system:node-proxier"]),
    **dict.fromkeys(("EC2", "HYBRID_LINUX", "HYPERPOD_LINUX"), (SESSION_USER, NODE_GROUPS)),
}


@dataclass
class Entry:
    document: Json
    # An entry binds to the principal's id, so a namesake that is made later does not match.
    unique_id: str | None
    policies: dict[str, Json] = field(default_factory=dict)

    def associate(self, policy_arn: str, scope: Json) -> Json:
        times = {"associatedAt": timestamp(), "modifiedAt": timestamp()}
        scope = {"namespaces": [], **scope}
        self.policies[policy_arn] = {"policyArn": policy_arn, "accessScope": scope, **times}
        return self.policies[policy_arn]


class Access:
    def __init__(
        self, region: Region, cluster: Json, aws_auth: Callable[[], dict[str, str]]
    ) -> None:
        self._region = region
        self._cluster = cluster
        self._aws_auth = aws_auth
        # In CONFIG_MAP mode this holds only entries that EKS keeps hidden, such as the creator's.
        self.entries: dict[str, Entry] = {}

    @property
    def mode(self) -> str:
        return self._cluster["accessConfig"]["authenticationMode"]

    def add(self, arn: str, unique_id: str | None, kind: str = "STANDARD") -> Entry:
        _, partition, _, _, account, resource = arn.split(":", 5)
        noun, name = resource.partition("/")[0], resource.rpartition("/")[2]
        session = f"arn:{partition}:sts::{account}:assumed-role/{name}/{{{{SessionName}}}}"
        username, groups = NODE_TYPES.get(kind, (session if noun == "role" else arn, []))
        place = f"{self._cluster['name']}/{noun}/{account}/{name}/{uuid.uuid4()}"
        document = {
            "clusterName": self._cluster["name"],
            "principalArn": arn,
            "accessEntryArn": self._region.arn("eks", f"access-entry/{place}"),
            "type": kind,
            "username": username,
            "kubernetesGroups": [group for group in groups if group != "system:bootstrappers"],
            "createdAt": timestamp(),
            "modifiedAt": timestamp(),
            "tags": {},
        }
        self.entries[arn] = Entry(document, unique_id)
        return self.entries[arn]

    def add_node_role(self, role: Any, kind: str) -> None:
        """The entry that EKS makes for a managed group or Fargate profile, and never removes."""
        if role and self.mode != "CONFIG_MAP" and role.arn not in self.entries:
            self.add(role.arn, role.id, kind)

    def node_problem(self, role: Any, windows: bool) -> str | None:
        """Why instances with this role cannot act as nodes."""
        needed = {*NODE_TYPES["EC2_WINDOWS" if windows else "EC2_LINUX"][1]}
        entry = self.entries.get(role.arn)
        if entry and entry.unique_id == role.id:
            fitting = ("EC2_WINDOWS",) if windows else ("EC2_LINUX", "EC2_WINDOWS")
            kind = entry.document["type"]
            return None if kind in fitting else f"the access entry of {role.arn} has type {kind}"
        row = self._row("mapRoles", "rolearn", without_path(role.arn))
        if row and row.get("username") == NODE_USER and needed <= set(row.get("groups") or []):
            return None
        if entry:
            return f"the access entry of {role.arn} belongs to an earlier role of that name"
        return f"the role {role.arn} is not mapped as a node"

    def authenticate(self, token: str) -> Json:
        try:
            principal = tokens.verify(token, self._region, self._cluster["name"])
            with self._region.account.lock:
                return {"authenticated": True, "user": self._user(principal)}
        except ValueError as error:
            LOG.warning("cluster %s refused a token: %s", self._cluster["name"], error)
            return {"authenticated": False}

    def authorize(self, request: Json) -> bool:
        with self._region.account.lock:
            entry = self.entries.get(request.get("extra", {}).get("entry", [""])[0])
            policies = entry.policies.values() if entry else []
            return any(access_policies.allows(policy, request) for policy in policies)

    def _user(self, principal: Principal) -> Json:
        arn = principal.iam_arn(self._region.partition)
        entry, extra = self.entries.get(arn), {}
        row: Json | None
        if entry and entry.unique_id in (None, principal.unique_id):
            document, extra = entry.document, {"entry": [arn]}
            row = {"username": document["username"], "groups": document["kubernetesGroups"]}
        elif principal.session:
            row = self._row("mapRoles", "rolearn", without_path(arn))
        else:
            row = self._row("mapUsers", "userarn", arn)
        if row is None and principal.account.id not in map(str, self._rows("mapAccounts")):
            raise ValueError(f"{arn} is not mapped")
        row = row or {}
        username = str(row.get("username") or arn).replace("{{AccountID}}", principal.account.id)
        for template in ("{{SessionName}}", "{{SessionNameRaw}}"):
            username = username.replace(template, principal.session or "")
        groups = [str(group) for group in row.get("groups") or []]
        return {"username": username, "uid": principal.unique_id, "groups": groups, "extra": extra}

    def _rows(self, key: str) -> list[Any]:
        return [] if self.mode == "API" else _parse(self._aws_auth().get(key, ""))

    def _row(self, key: str, field: str, arn: str) -> Json | None:
        rows = (row for row in self._rows(key) if isinstance(row, dict))
        return next((row for row in rows if str(row.get(field)).lower() == arn.lower()), None)


@lru_cache(maxsize=256)
def _parse(text: str) -> list[Any]:
    """A list that cannot be read maps nobody."""
    try:
        rows = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError:
        return []
    return rows if isinstance(rows, list) else []


def edit_aws_auth(role_arn: str, kind: str | None) -> Job:
    """EKS's own write to aws-auth: maps a role as that type of node, or with None unmaps it."""
    arn = without_path(role_arn)

    def attempt(server: ApiServer) -> bool:
        status, config_map = server.request("GET", AWS_AUTH)
        rows = _parse(config_map.get("data", {}).get("mapRoles", ""))
        others = [row for row in rows if not isinstance(row, dict) or row.get("rolearn") != arn]
        if bool(kind) == (others != rows):
            return True
        if kind:
            username, groups = NODE_TYPES[kind]
            others.append({"rolearn": arn, "username": username, "groups": list(groups)})
        data = config_map.get("data", {}) | {"mapRoles": yaml.safe_dump(others)}
        if status == 404:
            created = {"metadata": {"name": "aws-auth"}, "data": data}
            return server.write("POST", f"{SYSTEM}/configmaps", created)
        return server.write("PUT", AWS_AUTH, {**config_map, "data": data})

    return lambda server: any(attempt(server) for _ in range(10))
