"""Roles and instance profiles as other services see them, which is a little late."""

import json
from fnmatch import fnmatchcase
from typing import Any

from emulator.core.account import Region, passed
from emulator.core.base import Json, as_list


def _is_visible(region: Region, entity: Any) -> bool:
    return passed(region.account.visible_at.get(entity.arn, 0))


def role_by_arn(region: Region, arn: str) -> Any:
    return next((role for role in region.iam.roles.values() if role.arn == arn), None)


def visible_role(region: Region, arn: str) -> Any:
    role = role_by_arn(region, arn)
    return role if role and _is_visible(region, role) else None


def visible_profile(region: Region, name_or_arn: str) -> Any:
    for profile in region.iam.instance_profiles.values():
        if name_or_arn in (profile.name, profile.arn) and _is_visible(region, profile):
            return profile
    return None


def role_in_profile(region: Region, profile_name: str | None) -> Any:
    profile = region.iam.instance_profiles.get(profile_name)
    return profile.roles[0] if profile and profile.roles else None


def without_path(arn: str) -> str:
    return f"{arn.partition('/')[0]}/{arn.rpartition('/')[2]}"


def _allowing(document: str, action: str) -> list[Json]:
    """The statements that allow an action. Conditions, resources and denials are not read."""
    return [
        statement
        for statement in as_list(json.loads(document).get("Statement"))
        if statement.get("Effect") == "Allow"
        and any(fnmatchcase(action.lower(), a.lower()) for a in as_list(statement.get("Action")))
    ]


def trusted(role: Any, kind: str, action: str = "sts:AssumeRole") -> list[str]:
    """The principals of one kind, "Service" or "AWS", that the trust policy names."""
    principals: list[Any] = [
        each.get("Principal") for each in _allowing(role.assume_role_policy_document, action)
    ]
    return [
        name
        for principal in principals
        for name in (as_list(principal.get(kind)) if isinstance(principal, dict) else [principal])
    ]


def trusts(role: Any, service: str, action: str = "sts:AssumeRole") -> bool:
    names = (f"{service}.amazonaws.com", f"{service}.amazonaws.com.cn")
    return any(name in names for name in trusted(role, "Service", action))


def allows(role: Any, action: str) -> bool:
    attached = [
        next(version.document for version in policy.versions if version.is_default)
        for policy in role.managed_policies.values()
    ]
    return any(_allowing(document, action) for document in [*attached, *role.policies.values()])
