"""The calls for lifecycle hooks."""

from emulator.autoscaling.group import LAUNCHING, TERMINATING, Group, Groups, Member, invalid
from emulator.core.account import Region
from emulator.core.base import AwsError, Json, omit
from emulator.core.dispatch import Call, handles
from emulator.iam.roles import trusts, visible_role

MAX_HOOKS = 50
MAX_WAIT_SECONDS = 48 * 3600
RESULTS = ("CONTINUE", "ABANDON")


def checked_hook(region: Region, group_name: str, given: Json) -> Json:
    """The hook as it is described, with AWS's defaults."""
    hook = {"HeartbeatTimeout": 3600, "DefaultResult": "ABANDON", **given}
    if hook.get("NotificationTargetARN") == "":
        hook = omit(hook, "NotificationTargetARN", "RoleARN")
    if hook.get("LifecycleTransition") not in (LAUNCHING, TERMINATING):
        raise invalid(f"LifecycleTransition must be {LAUNCHING} or {TERMINATING}")
    if not 30 <= hook["HeartbeatTimeout"] <= 7200:
        raise invalid("HeartbeatTimeout must be between 30 and 7200 seconds")
    if hook["DefaultResult"] not in RESULTS:
        raise invalid("DefaultResult must be CONTINUE or ABANDON")
    if ("NotificationTargetARN" in hook) != ("RoleARN" in hook):
        raise invalid("'RoleARN' and 'NotificationTargetARN' must be given together")
    if "RoleARN" in hook:
        _check_target(region, hook["NotificationTargetARN"], hook["RoleARN"])
    longest = min(MAX_WAIT_SECONDS, 100 * hook["HeartbeatTimeout"])
    return {**hook, "AutoScalingGroupName": group_name, "GlobalTimeout": longest}


def _check_target(region: Region, target: str, role_arn: str) -> None:
    role = visible_role(region, role_arn)
    deliverable = (":sns:" in target or ":sqs:" in target) and not target.endswith(".fifo")
    if not (role and trusts(role, "autoscaling") and deliverable):
        raise invalid(
            f"Unable to publish test message to notification target {target} using IAM role "
            f"{role_arn}. Please check your target and role configuration."
        )


def _group(call: Call) -> Group:
    return call.region.store(Groups).get(call.params["AutoScalingGroupName"])


@handles("autoscaling", "PutLifecycleHook")
def put_lifecycle_hook(call: Call) -> Json:
    group, name = _group(call), call.params["LifecycleHookName"]
    if name not in group.hooks and len(group.hooks) >= MAX_HOOKS:
        raise AwsError("LimitExceeded", f"A group can have at most {MAX_HOOKS} lifecycle hooks")
    # A field that is left out keeps its value.
    group.hooks[name] = checked_hook(
        call.region, group.name, group.hooks.get(name, {}) | call.params
    )
    return {}


@handles("autoscaling", "DeleteLifecycleHook")
def delete_lifecycle_hook(call: Call) -> Json:
    group, name = _group(call), call.params["LifecycleHookName"]
    if name not in group.hooks:
        raise invalid(f"No Lifecycle Hook found with name {name} for group {group.name}")
    del group.hooks[name]
    for member in group.members.values():
        if name in member.holds:
            group.complete(member, name, "CONTINUE" if member.leaving else "ABANDON")
    return {}


@handles("autoscaling", "DescribeLifecycleHooks")
def describe_lifecycle_hooks(call: Call) -> Json:
    hooks = _group(call).hooks
    names = call.params.get("LifecycleHookNames") or sorted(hooks)
    return {"LifecycleHooks": [hooks[name] for name in names if name in hooks]}


def _held(call: Call) -> Member:
    instance_id = call.params.get("InstanceId", "")
    member = _group(call).members.get(instance_id)
    if not member or call.params["LifecycleHookName"] not in member.holds:
        raise invalid(f"No active Lifecycle Action found with instance ID {instance_id}")
    return member


@handles("autoscaling", "CompleteLifecycleAction")
def complete_lifecycle_action(call: Call) -> Json:
    result = call.params["LifecycleActionResult"]
    if result not in RESULTS:
        raise invalid("LifecycleActionResult must be CONTINUE or ABANDON")
    _group(call).complete(_held(call), call.params["LifecycleHookName"], result)
    return {}


@handles("autoscaling", "RecordLifecycleActionHeartbeat")
def record_lifecycle_action_heartbeat(call: Call) -> Json:
    _group(call).heartbeat(_held(call), call.params["LifecycleHookName"])
    return {}
