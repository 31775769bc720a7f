"""The vocabulary of AWS documents: JSON values, errors, ids and tags."""

import base64
import json
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

type Json = dict[str, Any]


class AwsError(Exception):
    """A refusal, with the code and HTTP status that AWS would send."""

    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.status = status


def not_modelled(what: str) -> AwsError:
    return AwsError("NotImplemented", f"The emulator does not model {what}.", 501)


def timestamp() -> datetime:
    return datetime.now(UTC)


def ec2_id(prefix: str) -> str:
    return f"{prefix}-0{secrets.token_hex(8)}"


def pick(document: Json, *keys: str) -> Json:
    """Those of the keys that the document has."""
    return {key: document[key] for key in keys if key in document}


def omit(document: Json, *keys: str) -> Json:
    return {key: value for key, value in document.items() if key not in keys}


def as_list(value: Any) -> list[Any]:
    """Policies and boot data may write a list of one as the item itself."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def tag_map(tags: Iterable[Json]) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in tags}


def tag_list(tags: dict[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def to_json(value: Any) -> str:
    """JSON with times as epoch seconds and binary data as base64."""

    def plain(other: Any) -> Any:
        if isinstance(other, datetime):
            return other.replace(tzinfo=other.tzinfo or UTC).timestamp()
        return base64.b64encode(other).decode() if isinstance(other, bytes) else str(other)

    return json.dumps(value, default=plain)
