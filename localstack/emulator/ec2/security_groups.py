"""Security groups are moto's. Their rules are ours, as moto's lose ids and descriptions."""

import ipaddress
import re
from typing import Any

from emulator.core.account import Region, Store
from emulator.core.base import AwsError, Json, ec2_id, omit, pick
from emulator.core.dispatch import Call, handles
from emulator.ec2.resources import everything, get, missing, requested_tags, tags_field, tags_of

ALLOWED_TEXT = re.compile(r"[a-zA-Z0-9 ._\-:/()#,@\[\]+=&;{}!$*]{0,255}")
PROTOCOL_NAMES = {"6": "tcp", "17": "udp", "1": "icmp", "58": "icmpv6", "all": "-1"}
ALL_TRAFFIC = {"IpProtocol": "-1", "FromPort": -1, "ToPort": -1}
# For each list in a permission: the key of a peer there, and in a rule.
PEERS = {
    "IpRanges": ("CidrIp", "CidrIpv4"),
    "Ipv6Ranges": ("CidrIpv6", "CidrIpv6"),
    "PrefixListIds": ("PrefixListId", "PrefixListId"),
    "UserIdGroupPairs": ("GroupId", "ReferencedGroupInfo"),
}
MAX_RULES = 60


class Rules(Store):
    def __init__(self, region: Region) -> None:
        super().__init__(region)
        self._by_group: dict[str, list[Json]] = {}

    def of(self, group_id: str) -> list[Json]:
        """A group's rules, which may be changed in place. It starts with AWS's defaults."""
        group = get(self.region, "sg", group_id)
        if group_id not in self._by_group:
            self._by_group[group_id] = []
            self.add(group_id, {**ALL_TRAFFIC, "IsEgress": True, "CidrIpv4": "0.0.0.0/0"})
            if self.region.ec2.vpcs[group.vpc_id].get_cidr_block_association_set(ipv6=True):
                self.add(group_id, {**ALL_TRAFFIC, "IsEgress": True, "CidrIpv6": "::/0"})
            if group.name == "default":
                self.admit(group_id, group_id)
        return self._by_group[group_id]

    def all(self) -> list[Json]:
        return [rule for group_id in everything(self.region, "sg") for rule in self.of(group_id)]

    def get(self, rule_id: str) -> Json:
        for rule in self.all():
            if rule["SecurityGroupRuleId"] == rule_id:
                return rule
        raise missing("sgr", rule_id)

    def add(self, group_id: str, terms: Json) -> Json:
        rule = {"SecurityGroupRuleId": ec2_id("sgr"), "GroupId": group_id, **terms}
        self.of(group_id).append(rule)
        return rule

    def admit(self, group_id: str, peer_id: str) -> None:
        peer = {"ReferencedGroupInfo": {"GroupId": peer_id}}
        self.add(group_id, {**ALL_TRAFFIC, "IsEgress": False, **peer})

    def allow_https(
        self, group_ids: list[str], egress: bool, peer_groups: list[str], peer_address: str
    ) -> bool:
        """Whether any of the groups has a rule for port 443 that covers the peer."""
        address = ipaddress.ip_address(peer_address)
        for rule in (rule for group_id in group_ids for rule in self.of(group_id)):
            https = rule["IpProtocol"] == "tcp" and rule["FromPort"] <= 443 <= rule["ToPort"]
            if rule["IsEgress"] != egress or not (https or rule["IpProtocol"] == "-1"):
                continue
            if peer_group(rule) in peer_groups:
                return True
            if "CidrIpv4" in rule and address in ipaddress.ip_network(rule["CidrIpv4"]):
                return True
        return False

    def pins(self, group_id: str) -> bool:
        """Whether an interface or another group's rule keeps the group from being deleted."""
        carried = (group.id for eni in self.region.ec2.enis.values() for group in eni.group_set)
        named = (peer_group(rule) for rule in self.all() if rule["GroupId"] != group_id)
        return group_id in carried or group_id in named


def peer_group(rule: Json) -> str | None:
    return rule.get("ReferencedGroupInfo", {}).get("GroupId")


def create_group(
    region: Region, vpc_id: str, name: str, description: str, tags: dict[str, str]
) -> str:
    group_id = region.ec2.create_security_group(name, description, vpc_id=vpc_id).id
    tags_of(region, group_id).update(tags)
    return group_id


def delete_if_unused(region: Region, group_id: str) -> bool:
    """How a service deletes its own group. Returns whether the group is gone."""
    if group_id in everything(region, "sg"):
        if region.store(Rules).pins(group_id):
            return False
        region.ec2.delete_security_group(group_id=group_id)
    return True


@handles("ec2", "CreateSecurityGroup")
def create_security_group(call: Call) -> Json:
    params = call.params
    _check_text(params["Description"], "security group description")
    _check_text(params["GroupName"], "security group name")
    if params["GroupName"].startswith("sg-"):
        raise AwsError("InvalidParameterValue", "Group names may not be in the format sg-*.")
    params.setdefault("VpcId", call.region.ec2.default_vpc.id)
    get(call.region, "vpc", params["VpcId"])
    reply = call.upstream()
    return {**reply, **tags_field(call.region, reply["GroupId"])}


@handles("ec2", "DeleteSecurityGroup")
def delete_security_group(call: Call) -> Json:
    group = _group(call)
    if group.name == "default":
        raise AwsError("CannotDelete", f'the specified group: "{group.id}" cannot be deleted')
    if not delete_if_unused(call.region, group.id):
        raise AwsError("DependencyViolation", f"resource {group.id} has a dependent object")
    return {"Return": True, "GroupId": group.id}


@handles("ec2", "DescribeSecurityGroups")
def describe_security_groups(call: Call) -> Json:
    region = call.region
    names = call.params.get("GroupNames")
    groups = [
        get(region, "sg", key) for key in call.params.get("GroupIds") or everything(region, "sg")
    ]
    return {
        "SecurityGroups": [
            {
                "GroupId": group.id,
                "GroupName": group.name,
                "Description": group.description,
                "VpcId": group.vpc_id,
                "OwnerId": region.account.id,
                "SecurityGroupArn": region.arn("ec2", f"security-group/{group.id}"),
                "IpPermissions": _permissions(region, group.id, egress=False),
                "IpPermissionsEgress": _permissions(region, group.id, egress=True),
                **tags_field(region, group.id),
            }
            for group in groups
            if not names or group.name in names
        ]
    }


@handles("ec2", "DescribeSecurityGroupRules")
def describe_security_group_rules(call: Call) -> Json:
    rules = call.region.store(Rules)
    chosen = [rules.get(key) for key in call.params.get("SecurityGroupRuleIds", [])] or rules.all()
    return {"SecurityGroupRules": [_describe(call.region, rule) for rule in chosen]}


@handles("ec2", "AuthorizeSecurityGroupIngress", "AuthorizeSecurityGroupEgress")
def authorize(call: Call) -> Json:
    region, group = call.region, _group(call)
    rules = region.store(Rules)
    wanted = _requested_rules(call)
    known = [_identity(rule) for rule in rules.of(group.id)]
    for terms in wanted:
        if (peer := peer_group(terms)) and get(region, "sg", peer).vpc_id != group.vpc_id:
            message = "You have specified two resources that belong to different networks."
            raise AwsError("InvalidGroup.NotFound", message)
        if _identity(terms) in known:
            message = f'the specified rule "{_identity(terms)}" already exists'
            raise AwsError("InvalidPermission.Duplicate", message)
        known.append(_identity(terms))
    if sum(rule["IsEgress"] == call.action.endswith("Egress") for rule in known) > MAX_RULES:
        message = "The maximum number of rules per security group has been reached."
        raise AwsError("RulesPerSecurityGroupLimitExceeded", message)
    added = [rules.add(group.id, terms) for terms in wanted]
    for rule in added:
        tags = requested_tags(call.params, "security-group-rule")
        tags_of(region, rule["SecurityGroupRuleId"]).update(tags)
    return {"Return": True, "SecurityGroupRules": [_describe(region, rule) for rule in added]}


@handles("ec2", "RevokeSecurityGroupIngress", "RevokeSecurityGroupEgress")
def revoke(call: Call) -> Json:
    rules = call.region.store(Rules).of(_group(call).id)
    if rule_ids := call.params.get("SecurityGroupRuleIds"):
        doomed = [_rule_by_id(call, rule_id) for rule_id in rule_ids]
    else:
        doomed = [_rule_like(call, terms) for terms in _requested_rules(call)]
    rules[:] = [rule for rule in rules if rule not in doomed]
    return {"Return": True}


@handles(
    "ec2",
    "UpdateSecurityGroupRuleDescriptionsIngress",
    "UpdateSecurityGroupRuleDescriptionsEgress",
)
def update_descriptions(call: Call) -> Json:
    if by_id := call.params.get("SecurityGroupRuleDescriptions"):
        changes = [(_rule_by_id(call, each["SecurityGroupRuleId"]), each) for each in by_id]
    else:
        changes = [(_rule_like(call, terms), terms) for terms in _requested_rules(call)]
    for rule, change in changes:
        _check_text(change.get("Description", ""), "rule description")
        rule.pop("Description", None)
        rule.update(pick(change, "Description"))
    return {"Return": True}


@handles("ec2", "ModifySecurityGroupRules")
def modify_rules(call: Call) -> Json:
    for change in call.params["SecurityGroupRules"]:
        rule, terms = _rule_by_id(call, change["SecurityGroupRuleId"]), change["SecurityGroupRule"]
        _check_text(terms.get("Description", ""), "rule description")
        new = pick(rule, "SecurityGroupRuleId", "GroupId", "IsEgress") | _ports(terms)
        new |= pick(terms, "CidrIpv4", "CidrIpv6", "PrefixListId", "Description")
        if "ReferencedGroupId" in terms:
            new["ReferencedGroupInfo"] = {"GroupId": terms["ReferencedGroupId"]}
        rule.clear()
        rule.update(new)
    return {"Return": True}


def _group(call: Call) -> Any:
    if "GroupId" not in call.params:
        raise AwsError("MissingParameter", "The request must contain the parameter groupId")
    return get(call.region, "sg", call.params["GroupId"])


def _rule_by_id(call: Call, rule_id: str) -> Json:
    rule = call.region.store(Rules).get(rule_id)
    wrong_way = call.action.endswith("Ingress" if rule["IsEgress"] else "Egress")
    if wrong_way or rule["GroupId"] != call.params["GroupId"]:
        raise missing("sgr", rule_id)
    return rule


def _rule_like(call: Call, terms: Json) -> Json:
    for rule in call.region.store(Rules).of(_group(call).id):
        if _identity(rule) == _identity(terms):
            return rule
    message = "The specified rule does not exist in this security group."
    raise AwsError("InvalidPermission.NotFound", message)


def _identity(rule: Json) -> Json:
    return omit(rule, "SecurityGroupRuleId", "GroupId", "Description")


def _requested_rules(call: Call) -> list[Json]:
    """One rule for each peer of each permission in the request."""
    params = call.params
    permissions = params.get("IpPermissions", [])
    if "CidrIp" in params:
        permissions = [{**params, "IpRanges": [pick(params, "CidrIp")]}]
    rules = []
    for permission in permissions:
        common = {"IsEgress": call.action.endswith("Egress"), **_ports(permission)}
        for kind, (peer_key, rule_key) in PEERS.items():
            for peer in permission.get(kind, []):
                _check_text(peer.get("Description", ""), "rule description")
                value = _peer_value(peer_key, peer.get(peer_key, ""))
                rules.append({**common, rule_key: value, **pick(peer, "Description")})
    if not rules:
        raise AwsError("MissingParameter", "The request must contain a source or destination.")
    return rules


def _peer_value(key: str, text: str) -> Any:
    if not key.startswith("Cidr"):
        return {"GroupId": text} if key == "GroupId" else text
    network = ipaddress.IPv6Network if key == "CidrIpv6" else ipaddress.IPv4Network
    try:
        return str(network(text if "/" in text else "", strict=False))
    except ValueError as error:
        raise AwsError("InvalidParameterValue", f"CIDR block {text} is malformed") from error


def _ports(permission: Json) -> Json:
    protocol = permission.get("IpProtocol", "").lower()
    protocol = PROTOCOL_NAMES.get(protocol, protocol)
    ports = pick(permission, "FromPort", "ToPort")
    if protocol in ("tcp", "udp"):
        if not 0 <= ports.get("FromPort", -1) <= ports.get("ToPort", -1) <= 65535:
            raise AwsError("InvalidParameterValue", f"Invalid port range for protocol '{protocol}'")
    elif protocol == "-1" or protocol.isdigit():
        ports = {}
    elif protocol not in ("icmp", "icmpv6"):
        raise AwsError("InvalidParameterValue", f"Invalid value '{protocol}' for IP protocol.")
    return {**ALL_TRAFFIC, "IpProtocol": protocol, **ports}


def _check_text(text: str, what: str) -> None:
    if not ALLOWED_TEXT.fullmatch(text):
        raise AwsError(
            "InvalidParameterValue",
            f"Invalid {what}. Valid ones are strings less than 256 characters from the "
            "following set:  a-zA-Z0-9. _-:/()#,@[]+=&;{}!$*",
        )


def _describe(region: Region, rule: Json) -> Json:
    tags = tags_field(region, rule["SecurityGroupRuleId"])
    return {**rule, "GroupOwnerId": region.account.id, **tags}


def _permissions(region: Region, group_id: str, egress: bool) -> list[Json]:
    """Rules in the older shape, which gathers the peers of each protocol and port range."""
    permissions: dict[tuple[str, int, int], Json] = {}
    for rule in region.store(Rules).of(group_id):
        if rule["IsEgress"] != egress:
            continue
        ports = {} if rule["IpProtocol"] == "-1" else pick(rule, "FromPort", "ToPort")
        permission = permissions.setdefault(
            (rule["IpProtocol"], rule["FromPort"], rule["ToPort"]),
            {"IpProtocol": rule["IpProtocol"], **ports, **{kind: [] for kind in PEERS}},
        )
        for kind, (peer_key, rule_key) in PEERS.items():
            if rule_key in rule:
                owner = {"UserId": region.account.id} if peer_group(rule) else {}
                peer = {peer_key: peer_group(rule) or rule[rule_key], **owner}
                permission[kind].append(peer | pick(rule, "Description"))
    return list(permissions.values())
