"""What every Brake process that forwards calls is made of."""

import asyncio
import logging
import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from brake.admin.alerted import subject_of
from brake.admin.operation import Actor, Context
from brake.alerts.sender import AlertSender
from brake.core.errors import BrakeError
from brake.ledger import retention, upkeep
from brake.ledger.handle import Ledger
from brake.ledger.owners import OwnerInfo
from brake.ledger.store import Store, Tx
from brake.policy.adoption import adopt
from brake.policy.settings import file
from brake.policy.settings.model import Settings
from brake.providers.setup import Setup
from brake.proxy.ingress.listener import Handler, Listener
from brake.proxy.service import Proxy
from brake.server import node_consistency
from brake.server.chores import Chores
from brake.web.api import Api

log = logging.getLogger("brake")


class Node:
    def __init__(
        self,
        store: Store,
        settings_path: Path,
        settings: Settings,
        environ: Mapping[str, str],
        info: OwnerInfo,
        found: Mapping[str, Setup] = {},
    ) -> None:
        """`found` are upstreams for the providers that the settings name none for."""
        if info.api_url and not store.local:
            node_consistency.check_joining(store, info)
        self.store = store
        self.settings_path = settings_path
        self.found = dict(found)
        self._from_file = settings
        self._merging = threading.Lock()
        self._environ = environ
        self._settings_stamp: object = None
        self.ledger = Ledger(store, info)
        self.proxy = Proxy(self.ledger, self._merged(), environ)
        self.proxy.from_file = settings if found else None
        self.alert_sender = AlertSender(
            store, lambda: self.proxy.settings, subject_of, self.ledger.owner, info.api_url
        )
        self.api = Api(self.proxy, self.context)
        self._servers: list[Listener] = []
        self._chores = chores = Chores()
        chores.every(0.5, lambda: store.keep_alive(self.ledger.owner))
        chores.every(0.5, self._reload_settings)
        chores.every(0.5, self.alert_sender.dispatch)
        chores.every(2, lambda: upkeep.reap(store))
        chores.every(15, lambda: self._write(upkeep.clear_loops))
        chores.every(120, lambda: self._write(upkeep.clear_history))
        chores.every(5, lambda: retention.prune(store, self.proxy.settings.retention_days))
        if not store.local:
            terms = node_consistency.TermsCheck(store, self.ledger.owner)
            chores.every(1, lambda: terms.compare(self.proxy.settings))

    def context(self, actor: Actor) -> Context:
        owner = "" if self.ledger.info.api_url else self.ledger.owner
        return Context(self.store, actor, self.settings_path, self.proxy.settings, self._environ, owner)

    def add_upstream(self, prefix: str, setup: Setup) -> None:
        with self._merging:
            self.found[prefix] = setup
            self.proxy.from_file = self._from_file
            self.proxy.settings = self._merged()

    def http(self, handler: Handler) -> Listener:
        """A protocol factory for a listening socket."""
        server = Listener(handler, self.proxy.client_left)
        self._servers.append(server)
        return server

    async def drain(self, patience: float) -> None:
        """Takes no more requests, and lets running calls finish for up to `patience` seconds."""
        for server in self._servers:
            server.pre_shutdown()
        await self.proxy.close(patience)
        for server in self._servers:
            await server.shutdown(0.5)

    async def close(self) -> None:
        self.api.lanes.close()
        await self._chores.stop()
        await self.ledger.close()
        await asyncio.to_thread(self.alert_sender.flush)

    def _write(self, work: Callable[[Tx], None]) -> None:
        with self.store.write() as tx:
            work(tx)

    def _merged(self) -> Settings:
        settings, providers = self._from_file, dict(self._from_file.providers)
        for prefix, setup in self.found.items():
            own = providers.get(prefix, Setup())
            if not own.base_url:
                providers[prefix] = setup._replace(free=own.free, models={**setup.models, **own.models})
        return replace(settings, providers=providers, edited_at=None)

    def _take(self, settings: Settings) -> bool:
        """Puts the file's new settings in force. False if they are the same as before."""
        with self._merging:
            self._from_file = settings
            self.proxy.from_file = settings if self.found else None
            if (fresh := self._merged()) == self.proxy.settings:
                return False
            self.proxy.settings = fresh
            return True

    def _reload_settings(self) -> None:
        """A broken or missing file keeps the last good settings."""
        try:
            status = os.stat(self.settings_path)
            stamp: object = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except OSError:
            stamp = "missing"
        if stamp == self._settings_stamp:
            return
        try:
            settings = file.load(self.settings_path)
        except BrakeError as error:
            log.error("%s. The last good settings stay in force.", error.message)
        else:
            adopt(self.store, self.settings_path, settings)
            if settings.edited_at is not None and self._take(settings):
                for warning in settings.warnings:
                    log.warning("%s: %s.", self.settings_path, warning)
        self._settings_stamp = stamp
