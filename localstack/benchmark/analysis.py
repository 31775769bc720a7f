"""What a call log says about a run."""

import bisect
import json
from collections import Counter, defaultdict

from benchmark.account import Json

WINDOW_SECONDS = 10
NODE_CALLS = ("CreateNodegroup", "CreateAutoScalingGroup")


def requests(log: list[Json]) -> list[Json]:
    return [call for call in log if call["service"] != "event"]


def _question(call: Json) -> str:
    return f"{call['service']} {call['action']} {json.dumps(call['params'], sort_keys=True)}"


def repeated_reads(log: list[Json]) -> int:
    return sum(count - 1 for count in Counter(map(_question, requests(log))).values())


def active_to_nodes(log: list[Json]) -> float:
    """Seconds from ACTIVE to the first call that makes a group."""
    active = min(call["time"] for call in log if call["action"] == "ClusterActive")
    return min(call["time"] for call in log if call["action"] in NODE_CALLS) - active


def polling_rates(log: list[Json]) -> tuple[float, float]:
    """The most polls a second, over any ten seconds, for one thing and to one service.

    A poll is a read that was made before with the same parameters.
    """
    by_thing: dict[str, list[float]] = {}
    by_service: dict[str, list[float]] = defaultdict(list)
    for call in (call for call in requests(log) if not call["write"]):
        if (question := _question(call)) in by_thing:
            by_thing[question].append(call["time"])
            # Each cluster's API server is a service of its own.
            by_service[call["service"] + call["params"].get("cluster", "")].append(call["time"])
        by_thing.setdefault(question, [])
    return max(map(_peak_rate, by_thing.values())), max(map(_peak_rate, by_service.values()))


def _peak_rate(times: list[float]) -> float:
    counts = (bisect.bisect_left(times, at + WINDOW_SECONDS) - n for n, at in enumerate(times))
    return max(counts, default=0) / WINDOW_SECONDS


def timeline(log: list[Json], started: float) -> str:
    return "".join(
        f"{call['time'] - started:8.2f} {call['status']} {_question(call):.220}\n" for call in log
    )
