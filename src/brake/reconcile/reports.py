"""Each provider's cost report: how to ask for it, and how to read a page of it. No I/O."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from brake.core.money import CENT, DOLLAR, MAX_AMOUNT
from brake.core.windows import DAY, SECOND, Window, instant, iso
from brake.providers.builtin.anthropic import ANTHROPIC
from brake.providers.builtin.openai import OPENAI
from brake.providers.descriptor import Descriptor
from brake.reconcile import ADMIN_KEY_VARIABLES

DEFAULT_WORKSPACE = "default"
"""What users type for the workspace whose id is null in Anthropic's report."""


class OddReport(ValueError):
    """Its text is Brake's own, so it is safe to show."""


class Cost(NamedTuple):
    day: int
    """The instant at which its UTC day starts."""
    nanos: int
    """Negative for a credit."""


class Page(NamedTuple):
    costs: list[Cost]
    cursor: str | None


class Report(NamedTuple):
    provider: Descriptor
    name: str
    path: str
    part: str
    """What the provider calls the parts of an organization, to one of which a report can be narrowed."""
    headers: Callable[[str], dict[str, str]]
    query: Callable[[Window, str], dict[str, str | int]]
    """For a span, and a part's id or nothing."""
    read: Callable[[bytes, str], Page]
    """Raises ValueError for a reply that it does not fully understand, which must never pass for $0."""
    key_advice: str
    leaves_out: str

    @property
    def key_variable(self) -> str:
        return ADMIN_KEY_VARIABLES[self.provider.id]


Bucket = TypeVar("Bucket")


class _Reply(Struct, Generic[Bucket]):
    data: list[Bucket]
    has_more: bool
    next_page: str | None = None

    def cursor(self) -> str | None:
        if self.has_more and not self.next_page:
            raise OddReport("it has more pages, but names no next one")
        return self.next_page if self.has_more else None


class _AnthropicCost(Struct):
    amount: Decimal
    """In cents."""
    currency: str = "USD"
    workspace_id: str | None = None


class _AnthropicBucket(Struct):
    starting_at: datetime
    results: list[_AnthropicCost]


class _OpenAIAmount(Struct):
    value: Decimal
    """In dollars. msgspec makes it from the number's digits, so it is never a float."""
    currency: str | None = None


class _OpenAICost(Struct):
    amount: _OpenAIAmount


class _OpenAIBucket(Struct):
    start_time: int
    results: list[_OpenAICost]


def _anthropic_query(span: Window, workspace: str) -> dict[str, str | int]:
    start, end = (iso(at).replace(".000", "") for at in span)
    # The report has no filter, so one workspace is picked from the rows of all.
    grouping = {"group_by[]": "workspace_id"} if workspace else {}
    return {"starting_at": start, "ending_at": end, "limit": 31, **grouping}


def _read_anthropic(body: bytes, workspace: str) -> Page:
    reply = msgspec.json.decode(body, type=_Reply[_AnthropicBucket])
    costs = [
        _cost(instant(bucket.starting_at), row.amount, CENT, row.currency)
        for bucket in reply.data
        for row in bucket.results
        if workspace in ("", row.workspace_id or DEFAULT_WORKSPACE)
    ]
    return Page(costs, reply.cursor())


def _openai_query(span: Window, project: str) -> dict[str, str | int]:
    narrowing = {"project_ids": project} if project else {}
    return {"start_time": span.start // SECOND, "end_time": span.end // SECOND, "limit": 180, **narrowing}


def _read_openai(body: bytes, project: str) -> Page:
    reply = msgspec.json.decode(body, type=_Reply[_OpenAIBucket])
    costs = [
        _cost(bucket.start_time * SECOND, row.amount.value, DOLLAR, row.amount.currency or "usd")
        for bucket in reply.data
        for row in bucket.results
    ]
    return Page(costs, reply.cursor())


def _cost(day: int, amount: Decimal, unit: int, currency: str) -> Cost:
    if day % DAY:
        raise OddReport("one of its days does not start at midnight UTC")
    if currency.upper() != "USD":
        raise OddReport("it is not in US dollars")
    if not amount.is_finite() or amount.copy_abs() > MAX_AMOUNT // unit:
        raise OddReport("one of its amounts is out of range")
    # To the nearest, since a provider's own floats leave tails such as 0.30000000000000004.
    return Cost(day, round(amount * unit))


REPORTS = {
    "anthropic": Report(
        ANTHROPIC,
        "Anthropic",
        "/v1/organizations/cost_report",
        "workspace",
        lambda key: {"x-api-key": key, "anthropic-version": "2023-06-01"},
        _anthropic_query,
        _read_anthropic,
        key_advice="An admin key starts with sk-ant-admin, and an organization's admin makes it in the "
        "Claude Console. An ordinary API key does not work, and an individual account has no report.",
        leaves_out="Priority Tier, Claude subscriptions, and Claude on Bedrock, Vertex AI or Azure",
    ),
    "openai": Report(
        OPENAI,
        "OpenAI",
        "/v1/organization/costs",
        "project",
        lambda key: {"Authorization": f"Bearer {key}"},
        _openai_query,
        _read_openai,
        key_advice="An organization's owner makes an admin key in OpenAI's platform settings. "
        "An ordinary API key does not work.",
        leaves_out="ChatGPT subscriptions, and OpenAI's models on Azure or Bedrock",
    ),
}
