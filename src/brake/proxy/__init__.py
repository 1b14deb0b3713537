"""The proxy. `call` shows the path of one call; every other module is one step of it."""
