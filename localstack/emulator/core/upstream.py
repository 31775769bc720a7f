"""Calls into LocalStack's own providers, and into moto for what only moto has."""

import copy
import uuid
from functools import cache
from typing import Any

from botocore.serialize import create_serializer
from botocore.utils import percent_encode_sequence
from localstack.aws.api import RequestContext, ServiceException
from localstack.http import Request
from localstack.services.moto import call_moto
from localstack.services.plugins import SERVICE_PLUGINS
from moto.core.exceptions import RESTError
from moto.core.exceptions import ServiceException as MotoServiceException

from emulator.core.account import Region
from emulator.core.base import AwsError, Json, not_modelled
from emulator.core.models import MOTO_SERVICES, OWN_SERVICES, operation_model


@cache
def provider(service: str) -> Any:
    """LocalStack's table of handlers for a service, which it loads on first use."""
    return SERVICE_PLUGINS.require(service).skeleton.dispatch_table


def call_upstream(region: Region, service: str, action: str, params: Json) -> Json:
    if service in OWN_SERVICES:
        raise not_modelled(f"{service}:{action}")
    context = _context(region, service, action, copy.deepcopy(params))
    try:
        if service in MOTO_SERVICES:
            return call_moto(context)
        return provider(service)[action](context, context.service_request) or {}
    except ServiceException as error:
        raise AwsError(error.code, error.message, getattr(error, "status_code", 400)) from error
    except MotoServiceException as error:
        raise AwsError(error.code, error.message) from error
    except RESTError as error:
        raise AwsError(error.error_type, error.message, error.code) from error
    except NotImplementedError as error:
        raise not_modelled(f"this use of {service}:{action} ({error})") from error


def _context(region: Region, service: str, action: str, params: Json) -> Any:
    """moto reads the HTTP request, not the parsed one, so each call is written out again."""
    operation = operation_model(service, action)
    protocol = operation.service_model.protocol
    wire = create_serializer(protocol, False).serialize_to_request(params, operation)
    body = wire["body"]
    scope = f"{region.account.id}/20260101/{region.name}/{operation.service_model.signing_name}"
    headers = {
        **wire["headers"],
        "Authorization": f"AWS4-HMAC-SHA256 Credential={scope}/aws4_request, "
        "SignedHeaders=host, Signature=0",
        "x-moto-account-id": region.account.id,
    }
    body = percent_encode_sequence(body) if isinstance(body, dict) else body
    context = RequestContext(Request(wire["method"], wire["url_path"], headers, body))
    context.service = operation.service_model
    context.operation = operation
    context.protocol = protocol
    context.region = region.name
    context.partition = region.partition
    context.account_id = region.account.id
    context.request_id = str(uuid.uuid4())
    context.service_request = params
    return context
