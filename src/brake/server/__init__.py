"""A `node` is the proxy with its ledger and chores. It is served `standing`, or `embedded` in a session."""
