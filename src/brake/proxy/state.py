"""What the calls of one process share."""

from collections.abc import Callable, Mapping

from brake.ledger.handle import Ledger
from brake.ledger.keys import Key
from brake.policy.settings.model import Settings
from brake.proxy.configuration import Configuration
from brake.proxy.conversations import ConversationLog
from brake.proxy.named import CallersNames
from brake.proxy.parking import Parking
from brake.proxy.reports import CallReport
from brake.proxy.truncation import TruncatedConversations
from brake.proxy.upstream import Upstream


class ProxyState:
    def __init__(self, ledger: Ledger, settings: Settings, environ: Mapping[str, str]) -> None:
        self.ledger = ledger
        self.settings = settings
        self.from_file: Settings | None = None
        """`settings` without the gateways that a session has found, if it has found any."""
        self.session: Key | None = None
        """In an embedded session, the key that every call is charged to."""
        self.pauser: Parking | None = None
        self.on_loopback = False
        """This is a standing server that only this machine can reach."""
        self.upstream = Upstream()
        self.truncated = TruncatedConversations()
        self.conversations = ConversationLog(ledger)
        self.names = CallersNames(ledger)
        self.listeners: list[Callable[[CallReport], None]] = []
        self._environ = environ
        self._configuration: Configuration | None = None

    def is_open(self) -> bool:
        """Whether a local caller needs no key, and no token to read or to kill."""
        return self.on_loopback and self.ledger.store.local and not self.settings.require_token

    def configuration(self) -> Configuration:
        known, view = self._configuration, self.ledger.view
        policy = view.rules.policy
        if known is None or known.policy is not policy or known.settings is not self.settings:
            known = self._configuration = Configuration(
                policy, view.catalog, self.settings, self._environ, self.from_file
            )
        return known
