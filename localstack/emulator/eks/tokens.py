"""Checks a `k8s-aws-v1.` token as aws-iam-authenticator and STS would between them."""

import base64
import hashlib
import hmac
import re
import time
from datetime import UTC, datetime
from urllib.parse import parse_qsl, quote, urlsplit

from emulator.core.account import Region
from emulator.core.world import WORLD, Principal

FORM = re.compile(r"k8s-aws-v1\.([A-Za-z0-9_-]+)")
MAX_LENGTH = 4096
LIFE_SECONDS = 15 * 60
CLOCK_SKEW_SECONDS = 5 * 60
REQUIRED = {
    *("Action", "Version", "X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date"),
    *("X-Amz-Expires", "X-Amz-Signature", "X-Amz-SignedHeaders"),
}


def verify(token: str, region: Region, cluster: str) -> Principal:
    """Returns who signed the token, or raises ValueError with what is wrong with it."""
    form = FORM.fullmatch(token)
    if not form or len(token) > MAX_LENGTH:
        raise ValueError("the token is not k8s-aws-v1. and unpadded URL-safe base64")
    url = urlsplit(base64.urlsafe_b64decode(form[1] + "==").decode())
    suffix = re.escape(region.dns_suffix)
    host = re.fullmatch(rf"sts(?:-fips)?(?:\.([a-z]+(?:-[a-z]+)+-\d+))?\.{suffix}", url.netloc)
    if url.scheme != "https" or url.path != "/" or not host:
        raise ValueError(f"{url.scheme}://{url.netloc}{url.path} is not STS in this partition")

    pairs = parse_qsl(url.query, keep_blank_values=True)
    query = dict(pairs)
    if len(query) < len(pairs) or query.keys() - {"X-Amz-Security-Token"} != REQUIRED:
        raise ValueError(f"the query has other parameters than it should: {sorted(query)}")
    if (query["Action"], query["Version"]) != ("GetCallerIdentity", "2011-06-15"):
        raise ValueError("the action is not GetCallerIdentity of version 2011-06-15")
    if query["X-Amz-SignedHeaders"] != "host;x-k8s-aws-id":
        raise ValueError("the signed headers are not host and x-k8s-aws-id")
    if not 0 <= int(query["X-Amz-Expires"]) <= LIFE_SECONDS:
        raise ValueError("X-Amz-Expires is out of range")
    signed_at = datetime.strptime(query["X-Amz-Date"], "%Y%m%dT%H%M%SZ").replace(tzinfo=UTC)
    if not -CLOCK_SKEW_SECONDS <= time.time() - signed_at.timestamp() <= LIFE_SECONDS:
        raise ValueError("the token has expired")

    principal = WORLD.principals.get(query["X-Amz-Credential"].partition("/")[0])
    if not principal or principal.session_token != query.get("X-Amz-Security-Token"):
        raise ValueError("the credentials are unknown")
    if time.time() > principal.expires:
        raise ValueError("the credentials have expired")
    scope = f"{signed_at:%Y%m%d}/{host[1] or 'us-east-1'}/sts/aws4_request"
    expected = _signature(principal.secret, scope, url.netloc, query, cluster)
    if query["X-Amz-Credential"] != f"{principal.key_id}/{scope}":
        raise ValueError("the credential's scope does not fit the host")
    if query["X-Amz-Signature"] != expected:
        raise ValueError("the signature does not match")
    return principal


def _signature(secret: str, scope: str, host: str, query: dict[str, str], cluster: str) -> str:
    signed = sorted((key, value) for key, value in query.items() if key != "X-Amz-Signature")
    request = [
        *("GET", "/", "&".join(f"{key}={quote(value, safe='')}" for key, value in signed)),
        *(f"host:{host}", f"x-k8s-aws-id:{cluster}", "", query["X-Amz-SignedHeaders"]),
        hashlib.sha256().hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(request).encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{query['X-Amz-Date']}\n{scope}\n{digest}"]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()
