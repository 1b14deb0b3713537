"""The OpenAPI document, made from the operations' own types."""

from functools import cache
from typing import Any

import msgspec

from brake.admin.operation import Operation
from brake.admin.registry import OPERATIONS

_ERRORS = {"400": "Bad input", "401": "No valid token or key", "403": "Not allowed", "404": "Not found"}
_ERRORS |= {"409": "In conflict with the ledger's state", "503": "The ledger is unavailable"}


class Error(msgspec.Struct):
    type: str
    error: str
    message: str
    hint: str | msgspec.UnsetType = msgspec.UNSET
    field: str | msgspec.UnsetType = msgspec.UNSET


@cache
def document() -> bytes:
    from importlib.metadata import version  # Slow to import, and a session has no use for it.

    types = [Error, *(kind for each in OPERATIONS for kind in (each.input, each.output))]
    references, schemas = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    reference = dict(zip(types, references, strict=True))
    paths: dict[str, dict[str, Any]] = {}
    for each in OPERATIONS:
        responses = {str(each.status): _json("Success", reference[each.output])}
        responses |= {status: _json(meaning, reference[Error]) for status, meaning in _ERRORS.items()}
        paths.setdefault(each.path, {})[each.method.lower()] = {
            "summary": each.function.__doc__,
            "responses": responses,
            **_inputs(each, schemas[reference[each.input]["$ref"].rpartition("/")[2]]),
        }
    return msgspec.json.encode(
        {
            "openapi": "3.1.0",
            "info": {"title": "Brake admin API", "version": version("agent-brake")},
            "paths": paths,
            "components": {
                "schemas": schemas,
                "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
            },
            "security": [{"bearer": []}],
        }
    )


def _inputs(operation: Operation[Any, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """An input's fields go in the path, and the rest in the body or the query."""
    fields = dict(schema["properties"])
    required = [name for name in schema["required"] if name not in operation.path_fields]
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": fields.pop(name)}
        for name in operation.path_fields
    ]
    if operation.has_body:
        body = _json(schema.get("description", ""), schema | {"properties": fields, "required": required})
        return {"parameters": parameters, "requestBody": body | {"required": bool(required)}}
    parameters += [
        {"name": name, "in": "query", "required": name in required, "schema": field}
        for name, field in fields.items()
    ]
    return {"parameters": parameters}


def _json(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
