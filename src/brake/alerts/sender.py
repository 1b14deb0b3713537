"""A process's part in sending alerts. It blocks, so it runs in threads and never on a call's path.

Each destination has a thread of its own while it has work, so that a slow one delays no other. With nothing
to send, a round is one read of the ledger.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable

from brake.alerts import channels, destinations
from brake.alerts.destinations import Destination
from brake.alerts.message import Message, Subject
from brake.core.errors import BrakeError
from brake.core.windows import SECOND
from brake.ledger.owners import OwnerInfo, owners
from brake.ledger.queries import outbox
from brake.ledger.queries.outbox import Alert, Outcome
from brake.ledger.store import Store, Tx
from brake.policy.settings.model import Settings

log = logging.getLogger("brake")

EXIT_SECONDS = 5.0
SETTLING = 2 * SECOND
"""The alert of a session's refusal waits this long, to say whether the run then paused or ended."""

_OWN_PORT = "The link works on the run's own machine, until the run ends."


class AlertSender:
    def __init__(
        self,
        store: Store,
        settings: Callable[[], Settings],
        subject_of: Callable[[Tx, Alert], Subject | None],
        owner: str = "",
        api_url: str = "",
    ) -> None:
        """`api_url` is a standing server's own. A command has no `owner`."""
        self._store = store
        self._settings = settings
        self._subject_of = subject_of
        self._owner = owner
        self._api_url = api_url
        self._threads: dict[str, threading.Thread] = {}
        self._unknown: set[str] = set()  # Destinations that only another process's settings name.
        self._urls: tuple[str, ...] = ()
        self._reported: dict[str, str] = {}

    def dispatch(self, settling: int = SETTLING) -> None:
        """Routes new alerts and starts to send what is due, without waiting for it."""
        urls = self._settings().alert_urls
        if urls != self._urls:
            self._urls, self._unknown = urls, set()
        self._threads = {name: thread for name, thread in self._threads.items() if thread.is_alive()}
        with self._store.read() as tx:
            strays = bool(self._api_url) or not _standing_url(tx)
            fresh = outbox.unrouted(tx, self._owner, strays, settling)
            if not fresh and not outbox.due(tx) - self._unknown - self._threads.keys():
                return
        with self._store.write() as tx:
            known = {each.id: each for each in destinations.webhooks(tx) + destinations.from_settings(urls)}
            outbox.route(tx, outbox.unrouted(tx, self._owner, strays, settling), list(known.values()))
            due = outbox.due(tx)
        self._unknown = due - known.keys()
        for name in due - self._unknown - self._threads.keys():
            thread = self._threads[name] = threading.Thread(
                target=self._work, args=[known[name]], daemon=True
            )
            thread.start()

    def flush(self, patience: float = EXIT_SECONDS) -> None:
        """For a process that is about to exit. What it cannot send stays in the outbox, for the next one."""
        deadline = time.monotonic() + patience
        try:
            # A thread that was just ending may have missed what the first round routed.
            for _ in range(2):
                self.dispatch(settling=0)
                if not self._threads:
                    return
                for thread in self._threads.values():
                    thread.join(max(0, deadline - time.monotonic()))
        except BrakeError as error:
            log.warning("Any alerts that are waiting were not sent: %s.", _cause(error))
        for name, thread in self._threads.items():
            if thread.is_alive():
                self._failed(name, name, "no answer yet")

    def _work(self, destination: Destination) -> None:
        try:
            while self._deliver_next(destination):
                pass
        except Exception as error:
            self._failed(destination.id, destination.id, _cause(error))

    def _deliver_next(self, destination: Destination) -> bool:
        with self._store.write() as tx:
            if (claim := outbox.claim(tx, destination.id)) is None:
                return False
        try:
            outcome = channels.send(*destination.url_and_secret(), self._message(claim.alert))
        except Exception as error:
            outcome = Outcome(False, error=_cause(error))
        with self._store.write() as tx:
            outbox.finish(tx, claim, outcome)
        if outcome.ok:
            self._reported.pop(destination.id, None)
        else:
            self._failed(destination.id, f"{destination.id} ({destination.hint})", outcome.error)
        return True

    def _message(self, alert: Alert) -> Message:
        with self._store.read() as tx:
            subject, running, now = self._subject_of(tx, alert), owners(tx), tx.now
        origin = running.get(alert.owner, OwnerInfo())
        base_url = self._link_base(running.values(), origin)
        return Message(alert, base_url, now, subject, _OWN_PORT if base_url == origin.session_url else "")

    def _link_base(self, running: Iterable[OwnerInfo], origin: OwnerInfo) -> str:
        """A server that will stay, else the process that caused the alert, which its caller needs as well."""
        servers = {info.api_url for info in running if info.api_url and not info.temporary}
        if (public_url := self._settings().public_url) and (servers or origin.api_url):
            return public_url
        if self._api_url in servers:
            return self._api_url
        nearby = max(servers, default="") if self._store.local else ""
        return nearby or origin.session_url or origin.api_url

    def _failed(self, name: str, shown: str, cause: str) -> None:
        """A fault is logged once, until it changes."""
        text = f"An alert has not reached {shown}: {cause}. Brake tries again for a day, whenever it runs."
        if self._reported.get(name) != text:
            log.warning("%s", text)
        self._reported[name] = text


def _standing_url(tx: Tx) -> str:
    return max((info.api_url for info in owners(tx).values()), default="")


def _cause(error: Exception) -> str:
    """The text of any other exception may quote a URL."""
    return error.phrase if isinstance(error, BrakeError) else type(error).__name__
