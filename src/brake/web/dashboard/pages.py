"""Fills the templates. This runs in the dashboard's one thread."""

from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from brake.admin import kills, reports, runs_wording
from brake.admin.operation import Context, Role
from brake.admin.overview import Overview
from brake.admin.times import instant_of
from brake.core.errors import BrakeError
from brake.core.money import cost_text
from brake.core.scopes import ALL_TRAFFIC, KINDS, Scope
from brake.core.text import capitalized, counted
from brake.core.windows import PERIOD_NAMES, PERIODS, rough_duration
from brake.ledger.messages import resume_command
from brake.web.dashboard import charts, wording
from brake.web.dashboard.figures import MOST_ROWS, SPANS, SPEND_GROUPS, Figures, Query

_FILTERS = (
    *(wording.money, wording.money_left, wording.scope_name, wording.cap_name, wording.sentence),
    *(wording.run_name, wording.state_word, wording.session_scope, wording.event_name, wording.cap_rounded),
    *(runs_wording.outcome, runs_wording.part_name, runs_wording.cache_sentences),
    resume_command,
    *(capitalized, cost_text, counted, charts.percent, rough_duration, reports.notes),
)


class Pages:
    def __init__(self, proxy_url: str) -> None:
        self._templates = Environment(
            loader=PackageLoader("brake.web.dashboard"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        for each in _FILTERS:
            self._templates.filters[each.__name__] = each
        self._templates.globals.update(
            proxy_url=proxy_url,
            spans=SPANS,
            periods={period: PERIOD_NAMES[period] for period in PERIODS},
            scope_starts={Scope(prefix).text: kind for prefix, kind in KINDS.items()},
            groups=SPEND_GROUPS,
            link=_link,
        )
        self._figures = Figures()

    def page(self, name: str, context: Context, role: Role, query: Query, keyless: bool) -> tuple[int, str]:
        """The status and the HTML. `name` is that of a template, and of a method of Figures."""
        try:
            status, template, figures = 200, name, getattr(self._figures, name)(context, query)
        except BrakeError as error:
            if error.status not in (400, 404):
                raise
            back = "runs" if name == "run" else name
            status, template, figures = error.status, "mistake", {"error": error, "back": back}
        with context.store.read() as tx:
            overview = Overview(tx)
            halts, liftable = overview.halts(MOST_ROWS), kills.liftable_without_token(tx)
        now, zone = overview.now, overview.rules.policy.zone
        return status, self._templates.get_template(f"{template}.html").render(
            figures,
            page=name,
            role=role,
            keyless=keyless,
            now=now,
            zone=str(zone),
            halts=halts,
            liftable=liftable,
            kills={target.text for target in overview.rules.kills},
            killed=ALL_TRAFFIC in overview.rules.kills,
            until=lambda at: instant_of(at) - now,
            clock=lambda at: wording.clock(at, now, zone),
        )

    def outcome(self, heading: str, text: str, back: str) -> str:
        page = self._templates.get_template("outcome.html")
        return page.render(role=None, killed=False, heading=heading, text=text, back=back)

    def refusal(self, error: BrakeError) -> str:
        name = "sign-in.html" if error.status in (401, 403) else "fault.html"
        return self._templates.get_template(name).render(role=None, killed=False, error=error)


def _link(page: str, **query: str) -> str:
    path = "/" if page == "home" else f"/dashboard/{page}"
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path
