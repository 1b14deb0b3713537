"""The databases that a ledger can be in. A store only locks, loads and writes."""
