"""Providers' real keys, stored encrypted and never shown again."""

from typing import Annotated

from msgspec import Meta

from brake.admin.operation import (
    ADMIN,
    READERS,
    ById,
    Context,
    Deleted,
    Input,
    Label,
    Name,
    Nothing,
    Output,
    not_found,
    operation,
)
from brake.core import ids
from brake.core.errors import invalid_input
from brake.core.text import printable
from brake.core.windows import iso
from brake.ledger import policy, rules
from brake.ledger.policy import Policy
from brake.policy import vault
from brake.policy.vault import Credential

_SHORTEST_WITH_HINT = 16


class CredentialRequest(Input):
    provider: Name
    secret: Annotated[str, Meta(min_length=1, max_length=4096)]
    name: Label | None = None


class CredentialView(Output):
    id: str
    provider: str
    name: str
    hint: str
    created_at: str


class Credentials(Output):
    items: list[CredentialView]


@operation("POST", "/v1/providers/credentials", ADMIN, status=201)
def add_credential(context: Context, asked: CredentialRequest) -> CredentialView:
    """Stores a provider's real key, which Brake lends to keyed callers."""
    secret = asked.secret.strip()
    if not (secret and secret.isascii() and secret.isprintable()):
        raise invalid_input("must be one line of plain ASCII", "secret")
    if secret.startswith((ids.KEY_PREFIX, ids.TOKEN_PREFIX)):
        raise invalid_input("is one of Brake's own keys, not the provider's", "secret")
    credential_id = ids.new_id("cred")
    with context.change("credential.add", credential_id, {"provider": asked.provider}) as tx:
        now = rules.current(tx).policy
        check_provider(context, now, asked.provider, "provider")
        hint = secret[-4:] if len(secret) >= _SHORTEST_WITH_HINT else ""
        name = printable(asked.name or asked.provider)
        credential = Credential(credential_id, asked.provider, name, vault.seal(secret), hint, tx.now)
        policy.put(tx, vault.CREDENTIALS, [*vault.credentials(now), credential])
    return _view(credential)


@operation("GET", "/v1/providers/credentials", READERS, effect="reads")
def list_credentials(context: Context, _: Nothing) -> Credentials:
    """The stored credentials, without their secrets."""
    with context.store.read() as tx:
        return Credentials([_view(each) for each in reversed(vault.credentials(rules.current(tx).policy))])


@operation("DELETE", "/v1/providers/credentials/{id}", ADMIN)
def remove_credential(context: Context, asked: ById) -> Deleted:
    """Removes a stored credential. A key that had chosen it gets no other in its place."""
    with context.change("credential.remove", asked.id) as tx:
        stored = vault.credentials(rules.current(tx).policy)
        kept = [credential for credential in stored if credential.id != asked.id]
        if len(kept) == len(stored):
            raise not_found("credential", asked.id)
        policy.put(tx, vault.CREDENTIALS, kept)
    return Deleted(asked.id)


def check_provider(context: Context, now: Policy, name: str, field: str) -> None:
    from brake.policy.providers import all_providers

    known = sorted({provider.id for provider in all_providers(now, context.settings).values()})
    if name not in known:
        raise invalid_input(f"the provider must be one of {', '.join(known)}", field)


def _view(credential: Credential) -> CredentialView:
    return CredentialView(
        credential.id, credential.provider, credential.name, credential.hint, iso(credential.created_at)
    )
