"""The ways into the proxy. Each turns a connection's request into a call."""
