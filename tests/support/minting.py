"""A server on which sessions are minted."""


def minting_env(brake, server):
    """The variables with which `brake session` runs on `server`."""
    minter = brake.json("keys", "create", "--name", "minter", "--can-mint-sessions", "--day", 500)
    return {"BRAKE_KEY": minter["token"], "BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url}
