"""A process's way into the ledger."""

from brake.ledger.writer import Writer

Ledger = Writer
