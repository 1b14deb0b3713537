"""`brake session`: runs one command under a budget.

`run` holds the steps, and `hosts` mints the session and ends it.
`environment` and the agent's profile send the command's calls through the proxy, and `shims`
do so for agents that it starts later. `child` runs it, in `sandbox` if asked. `report` tells the person.
"""
