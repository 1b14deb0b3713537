"""Phase 2: the most that a call can cost, with the key that it will be sent with."""

from functools import partial

from msgspec.structs import replace

from brake.agents import recognition
from brake.core import ids
from brake.core.charges import Demand
from brake.core.errors import BrakeError
from brake.core.windows import now_ms
from brake.formats.base import Outbound, Request
from brake.policy import loop_detection
from brake.providers import plans
from brake.providers.auth import UpstreamRequest, sigv4
from brake.proxy.identify import Caller
from brake.proxy.ingress.inbound import Inbound
from brake.proxy.signing import Signer, cannot_sign, signer_for
from brake.proxy.state import ProxyState
from brake.proxy.upstream import Attempt, Reply


class PricedCall:
    """A call under one configuration. It is priced afresh if the policy changes before it is admitted."""

    def __init__(self, inbound: Inbound, caller: Caller, signer: Signer | None = None) -> None:
        configuration, route, presented = inbound.configuration, inbound.route, inbound.presented
        provider, payer = route.provider, caller.payer
        self.inbound = inbound
        self.caller = caller
        self.configuration = configuration
        self.provider = provider
        self._lent = ""
        self._signer = signer
        if caller.borrows and caller.key and signer is None:
            if not route.may_borrow:
                raise _not_lent(route.public_url)
            self._lent = configuration.credentials.secret(provider, caller.key, route.path)
        self.secrets = [self._lent] if self._lent else presented.own
        if signer and signer.identity:
            self.secrets = [part for part in signer.identity if part]
        elif signer and signer.kept:
            self.secrets = [signer.kept.access_key, *presented.own]
        self.is_sealed = bool(signer and signer.kept)
        """It can only go as it came: with no lower limit, no cheaper model and no count beforehand."""
        self.account = int(ids.digest(self.secrets[0])[:15], 16) if self.secrets else 0
        self.subscription = plans.subscription_of(provider, self.secrets)
        request = Request(
            inbound.request.method,
            route.path,
            route.query,
            presented.headers,
            inbound.body,
            now_ms(),
            recognition.thread_of(presented.headers),
            configuration.policy.account_defaults(provider.id, self.account),
        )
        self.original = provider.quote(request, configuration.prices)
        self.quote = self.original
        """What will be sent, which after a downgrade is not `original`."""
        can_loop = not self.quote.free and (payer.key_id or payer.session)
        self.fingerprint = self.quote.fingerprint() if can_loop else 1
        is_waiting = partial(recognition.is_waiting, presented.headers)
        self.streak = loop_detection.streak(self.quote, is_waiting) if can_loop else None
        self._conversation: int | None = None

    @property
    def max_output(self) -> int:
        """The session's `--max-output`, or 0."""
        return self.caller.key.max_output if self.caller.key else 0

    @property
    def demand(self) -> Demand:
        """As if the caller had itself asked for no more output than `max_output`."""
        demand, most = self.quote.demand, self.max_output
        return replace(demand, asked=max(most, demand.least)) if 0 < most < demand.asked else demand

    @property
    def projected(self) -> int:
        """What the prompt is likely to cost."""
        return self.original.demand.projected or self.original.demand.prompt

    def conversation(self) -> int:
        if self._conversation is None:
            self._conversation = self.original.conversation()
        return self._conversation

    def outbound(self, limit: int) -> Outbound:
        """The call itself. An intercepted one keeps its address, which Brake would otherwise tidy."""
        outbound, asked = self.quote.outbound(limit), self.inbound.route.asked
        if self.is_sealed and outbound.body != self.inbound.body:
            raise cannot_sign()
        if asked is None or self.quote is not self.original:  # A cheaper model may be named in the path.
            return outbound
        return Outbound(asked.path, outbound.body, asked.origin)

    async def send(self, state: ProxyState, method: str, outbound: Outbound, attempt: Attempt) -> Reply:
        """Sends the call itself, or a request that is made for it, with the call's credential."""
        query, headers = self.inbound.route.query, self.inbound.presented.headers
        request = UpstreamRequest(
            outbound.base_url or self.provider.base_url, method, outbound.path, query, headers, outbound.body
        )
        if self._lent:
            request.query, request.headers = list(query), headers.copy()
            await self.configuration.credentials.authorize(self.provider, self._lent, request)
        elif (signer := self._signer) and signer.identity:
            request.headers = headers.copy()
            sigv4.sign(signer.identity, signer.scope, request)
        elif signer and signer.kept and "accept-encoding" in signer.kept.signed_headers:
            request.headers = headers.copy()
            request.headers["Accept-Encoding"] = self.inbound.request.headers.get("Accept-Encoding", "")
        return await state.upstream.send(self.provider, request, attempt)

    def release(self) -> None:
        """Lets go of the prompt once it is sent, as a stream can stay open for many minutes."""
        self.conversation()
        self.inbound.release_body()
        self.original.release()
        self.quote.release()


async def price(state: ProxyState, inbound: Inbound, caller: Caller) -> PricedCall:
    if caller.key and caller.key.session and not inbound.is_dry_run:
        state.conversations.note(caller.key.session, inbound.presented.headers)
    await inbound.read_body()
    inbound.follow(state)
    try:
        return PricedCall(inbound, caller, await signer_for(inbound, caller))
    except BrakeError:
        # A kill or a dead key outranks this refusal, and a price or credential may just have been added.
        await state.ledger.check(caller.payer)
        if not inbound.follow(state):
            raise
    return PricedCall(inbound, caller, await signer_for(inbound, caller))


def _not_lent(url: str) -> BrakeError:
    return BrakeError(
        "invalid_request",
        f"brake: Brake lends its Azure key only to the user's own resource, and was not told of {url}.",
        advice="The user can set AZURE_OPENAI_ENDPOINT for Brake, or providers.azure.baseUrl in settings.",
    )
