"""From the file's JSON to `Settings`. Keys that Brake doesn't know are ignored, unless they may be a cap."""

from typing import Any, cast

from brake.core.ids import NAME
from brake.core.money import DOLLAR
from brake.core.on_cap import ON_CAP_MODES, OnCap
from brake.ledger.policy import Budget, Downgrade, OnBreach
from brake.policy.settings.model import SessionDefaults, Settings
from brake.policy.settings.section import Section
from brake.providers.builtin import BUILT_IN
from brake.providers.setup import Setup

DEFAULT_HOURLY_CAP = 10 * DOLLAR

_TOP = (
    *("budget", "downgrade", "providers", "prices", "unpriced"),
    *("strict", "fitOutput", "alerts", "control", "retentionDays", "session"),
)
_CAPS = ("dailyUsd", "dailyCapUSD", "hourlyUsd", "sessionCapUsd")
_BUDGET = ("enabled", *_CAPS, "onBreach", "alertThresholds", "modelLadder")
_SESSION = (
    *("budgetUsd", "dayBudgetUsd", "intercept", "unmetered", "allowHosts"),
    *("onCap", "wrapUpPercent", "quotaPercent"),
)
_UNENFORCED_CAPS = ("perDayCapUsd", "perSessionCapUsd", "perKeyCapUsd", "perRequestUsd")
_RELAYPLANE_BUDGET = (
    *_UNENFORCED_CAPS,
    *(
        "warningThreshold",
        "downgradeTo",
        "alertWebhook",
        "ladder",
        "runawayRetries",
        "runawayWindowSec",
        "alerting",
    ),
)


def parse(document: Any, edited_at: int | None = None) -> Settings:
    """Raises ValueError, naming the key."""
    top = Section("", document, _TOP, others=("provider",))
    for key in top.unknown:
        if key in _CAPS:
            raise top.error(key, 'belongs inside "budget"')
        if key in _SESSION:
            raise top.error(key, 'belongs inside "session"')
    values = top.values
    warnings: list[str] = []
    alerts = Section("alerts", values.get("alerts"), ("urls", "publicUrl"))
    providers = _providers(values.get("providers"), warnings)
    retention = values.get("retentionDays")
    return Settings(
        budget=None if values.get("budget") is None else _budget(values["budget"], warnings),
        downgrade=None if values.get("downgrade") is None else _downgrade(values["downgrade"]),
        prices=None if values.get("prices") is None else _prices(values["prices"]),
        providers=providers,
        unpriced=top.choice("unpriced", ("refuse", "ceiling")),
        strict=top.flag("strict", False),
        fit_output=top.flag("fitOutput", True),
        alert_urls=alerts.texts("urls", alerts.items("urls")),
        public_url=alerts.url("publicUrl"),
        require_token=Section("control", values.get("control"), ("requireToken",)).flag(
            "requireToken", False
        ),
        retention_days=None if retention is None else top.whole("retentionDays", retention, 36_500),
        session=_session(values.get("session")),
        warnings=tuple(warnings),
        edited_at=edited_at,
    )


def _budget(values: Any, warnings: list[str]) -> Budget:
    section = Section("budget", values, _BUDGET, _RELAYPLANE_BUDGET)
    relayplane_day = section.amount("dailyCapUSD")
    day = section.amount("dailyUsd", relayplane_day)
    if relayplane_day is not None and relayplane_day != day:
        warnings.append("budget.dailyCapUSD differs from budget.dailyUsd, which is the one in force")
    for key in section.unknown:
        if day is None:
            raise section.error(key, f"is not a setting; the settings are {', '.join(_BUDGET)}")
        warnings.append(f"budget.{key[:100]} is not a setting, and has no effect")
    for key in _UNENFORCED_CAPS:
        if section.values.get(key):
            warnings.append(f"budget.{key} is not a cap in Brake; `brake cap list` shows those that are")
    hour = section.amount("hourlyUsd", DEFAULT_HOURLY_CAP)
    session = section.amount("sessionCapUsd")
    on_breach = section.choice("onBreach", ("block", "warn", "downgrade", "alert"))
    thresholds = Budget().thresholds
    if "alertThresholds" in section.values:
        percents = {
            section.whole("alertThresholds", value, 100) for value in section.items("alertThresholds")
        }
        thresholds = tuple(sorted(percents))
    if not section.flag("enabled", True):
        day = hour = session = None
    mode = cast(OnBreach, "warn" if on_breach == "alert" else on_breach)
    return Budget(day, hour, session, mode, thresholds, _ladders(section))


def _session(values: Any) -> SessionDefaults:
    section = Section("session", values, _SESSION)
    for key in section.unknown:  # It may be a budget under another name.
        raise section.error(key, f"is not a setting; the settings are {', '.join(_SESSION)}")
    for key in ("budgetUsd", "dayBudgetUsd"):
        if not isinstance(value := section.values.get(key, 0), str | int | float) or isinstance(value, bool):
            raise section.error(key, "must be a dollar amount; leave it out for the default")
    return SessionDefaults(
        section.amount("budgetUsd"),
        section.amount("dayBudgetUsd"),
        section.flag("intercept", True),
        section.hosts("unmetered"),
        section.hosts("allowHosts"),
        None if section.values.get("onCap") is None else cast(OnCap, section.choice("onCap", ON_CAP_MODES)),
        section.percent("wrapUpPercent"),
        section.percent("quotaPercent"),
    )


def _ladders(section: Section) -> tuple[tuple[str, ...], ...]:
    """One list of models, dearest first, or a list of such lists."""
    items = section.items("modelLadder")
    ladders = items if all(isinstance(item, list) for item in items) else [items]
    if any(len(ladder) < 2 for ladder in ladders):
        raise section.error("modelLadder", "needs at least two models, dearest first")
    return tuple(section.texts("modelLadder", ladder) for ladder in ladders)


def _downgrade(values: Any) -> Downgrade:
    section = Section("downgrade", values, ("enabled", "thresholdPercent"))
    threshold = section.values.get("thresholdPercent", Downgrade().threshold)
    return Downgrade(section.flag("enabled", False), section.whole("thresholdPercent", threshold, 100))


def _prices(values: Any) -> dict[str, Any]:
    from brake.pricing import check_overrides

    prices = Section("prices", values).values
    check_overrides(prices)
    return prices


def _providers(values: Any, warnings: list[str]) -> dict[str, Setup]:
    setups = {}
    providers = Section("providers", values)
    for name, entry in providers.values.items():
        section = Section(f"providers.{name[:100]}", entry, ("baseUrl", "format", "free", "models"))
        url, format = section.url("baseUrl") or "", ""
        if "format" in section.values:
            format = section.choice("format", ("openai", "anthropic", "gemini"))
            if not url:
                raise section.error("baseUrl", "is needed for a server with a format")
            if not NAME.fullmatch(name) or name in ("v1", "a", "control", "custom"):
                raise providers.error(name, "is not a name that a provider can have")
        elif url and all(name != each.prefix for each in BUILT_IN):
            warnings.append(
                f'providers.{name[:100]} is not built in: give it a "format", or check its spelling'
            )
        if section.flag("free", False) and not url and name != "ollama":
            raise section.error("free", 'needs a "baseUrl": the provider\'s own API is never free')
        if not url and section.values.get("models") and all(name != each.prefix for each in BUILT_IN):
            raise section.error("models", "is for a provider that is not built in; check its spelling")
        if (setup := Setup(url, format, section.flag("free", False), section.names("models"))) != Setup():
            setups[name] = setup
    return setups
