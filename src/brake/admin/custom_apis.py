"""The paid APIs that users define."""

from brake.admin.operation import (
    ADMIN,
    READERS,
    ById,
    Context,
    Deleted,
    Nothing,
    Output,
    not_found,
    operation,
)
from brake.core.errors import BrakeError, invalid_input
from brake.core.text import command
from brake.ledger import policy, rules
from brake.ledger.policy import Policy
from brake.policy import vault
from brake.providers.apis import definition
from brake.providers.apis.definition import CustomApi

MOST_APIS = 200


class CustomApis(Output):
    items: list[CustomApi]


@operation("GET", "/v1/custom-apis", READERS, effect="reads")
def list_custom_apis(context: Context, _: Nothing) -> CustomApis:
    """The custom APIs' definitions."""
    with context.store.read() as tx:
        return CustomApis(definition.stored(rules.current(tx).policy))


@operation("GET", "/v1/custom-apis/{id}", READERS, effect="reads")
def show_custom_api(context: Context, asked: ById) -> CustomApi:
    """One custom API's definition."""
    with context.store.read() as tx:
        return _find(rules.current(tx).policy, asked.id)


@operation("POST", "/v1/custom-apis", ADMIN, status=201)
def add_custom_api(context: Context, api: CustomApi) -> CustomApi:
    """Defines a paid API, which the proxy then serves at /custom/{id}."""
    from brake.policy.providers import all_providers

    definition.tidy(api)
    with context.change("custom_api.add", api.id, api) as tx:
        now = rules.current(tx).policy
        stored = definition.stored(now)
        if any(each.id.lower() == api.id.lower() for each in stored):
            change = command("custom-apis", "update", api.id, "FILE")
            raise BrakeError("conflict", f"{api.id} is defined already.", advice=f"Change it with: {change}")
        if api.id.lower() in map(str.lower, all_providers(now, context.settings)):
            raise invalid_input(f"{api.id} is a provider that Brake has already; choose another", "id")
        if len(stored) >= MOST_APIS:
            raise BrakeError("conflict", f"There are {MOST_APIS} custom APIs, which is the limit.")
        _refuse_with_credential(now, api.id, "be added")
        policy.put(tx, definition.DOCUMENT, [*stored, api])
    return api


@operation("PUT", "/v1/custom-apis/{id}", ADMIN)
def update_custom_api(context: Context, api: CustomApi) -> CustomApi:
    """Replaces a definition. Its origin cannot change while a credential is stored for it."""
    definition.tidy(api)
    with context.change("custom_api.update", api.id, api) as tx:
        now = rules.current(tx).policy
        if _find(now, api.id).origin != api.origin:
            _refuse_with_credential(now, api.id, "move to another origin")
        replaced = [api if each.id == api.id else each for each in definition.stored(now)]
        policy.put(tx, definition.DOCUMENT, replaced)
    return api


@operation("DELETE", "/v1/custom-apis/{id}", ADMIN)
def delete_custom_api(context: Context, asked: ById) -> Deleted:
    """Deletes a custom API that has no stored credential. What it spent stays in the ledger."""
    with context.change("custom_api.delete", asked.id) as tx:
        now = rules.current(tx).policy
        _find(now, asked.id)
        _refuse_with_credential(now, asked.id, "be deleted")
        policy.put(tx, definition.DOCUMENT, [each for each in definition.stored(now) if each.id != asked.id])
    return Deleted(asked.id)


def _find(now: Policy, api_id: str) -> CustomApi:
    for api in definition.stored(now):
        if api.id == api_id:
            return api
    raise not_found("custom API", api_id)


def _refuse_with_credential(now: Policy, api_id: str, change: str) -> None:
    """A stored key must never reach an origin other than the one that it was stored for."""
    for credential in vault.credentials(now):
        if credential.provider == api_id:
            raise BrakeError(
                "conflict",
                f"{api_id} cannot {change} while a credential is stored for it.",
                advice=f"Remove that first, with: {command('credentials', 'rm', credential.id)}",
            )
