"""Whose AWS identity signs a call to Bedrock. Brake's own is used only for a caller who is entitled to it."""

from typing import NamedTuple

from brake.core.errors import BrakeError
from brake.providers.auth import aws_logins
from brake.providers.auth.sigv4 import TOKEN_HEADER, Identity, Scope, Signature
from brake.providers.clouds.bedrock import Bedrock
from brake.proxy.identify import Caller
from brake.proxy.ingress.inbound import Inbound


class Signer(NamedTuple):
    identity: Identity | None
    """None for a gateway that is called with no AWS credential, or if the caller's signature is kept."""
    scope: Scope = Scope("", "")
    kept: Signature | None = None
    """The caller's own, which holds only while nothing in the call is changed."""


async def signer_for(inbound: Inbound, caller: Caller) -> Signer | None:
    """None for a call that carries a bearer key, or no credential."""
    provider, credentials = inbound.route.provider, inbound.configuration.credentials
    if not isinstance(provider, Bedrock):
        return None
    place = provider.place(inbound.route.path)
    may_lend = not (provider.is_gateway and provider.setup.key_variable == "")
    if signature := Signature.of(inbound.presented.headers):
        if inbound.route.asked and not await _has_key(inbound, signature):
            return Signer(None, kept=signature)
        return Signer(await _callers_own(inbound, signature, may_lend), place.scope)
    if not (caller.borrows and caller.key) or credentials.has_secret(provider, caller.key):
        return None
    if may_lend and (identity := await credentials.aws.default()):
        return Signer(identity, place.scope)
    if provider.is_gateway:
        return Signer(None)
    raise BrakeError(
        "invalid_request",
        "brake: Brake holds no credential for bedrock.",
        advice="Start Brake with an AWS login, such as AWS_PROFILE, or with AWS_BEARER_TOKEN_BEDROCK.",
    )


def cannot_sign() -> BrakeError:
    return BrakeError(
        "invalid_request",
        "brake: the call is signed with an AWS key that Brake does not have, so it cannot be signed again.",
        advice="Start Brake with that login, or give a Brake key as the access key id to use Brake's.",
    )


async def _has_key(inbound: Inbound, signature: Signature) -> bool:
    try:
        return await inbound.configuration.credentials.aws.with_key(signature.access_key) is not None
    except BrakeError:  # Brake's own login may have expired, or botocore may be missing.
        return False


async def _callers_own(inbound: Inbound, signature: Signature, may_lend: bool) -> Identity:
    request, logins = inbound.request, inbound.configuration.credentials.aws
    if identity := await logins.with_key(signature.access_key):
        if not signature.is_by(identity, request.method, request.raw_path, request.headers, inbound.body):
            message = "brake: the call's AWS signature is wrong, or over 15 minutes old."
            raise BrakeError(
                "invalid_request", message, advice="Check the caller's secret key and its clock."
            )
        return identity._replace(token=request.headers.get(TOKEN_HEADER, identity.token))
    # Single sign-on and roles give each process keys of its own, which Brake has no way to check.
    default = await logins.default() if may_lend and inbound.presented.token else None
    if default and aws_logins.same_account(default.access_key, signature.access_key):
        return default
    raise cannot_sign()
