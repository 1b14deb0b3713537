"""`brake session`: runs one command under a budget.

`run` holds the steps. `minting` starts the session, `command` runs its command, and `ending` ends it.
`environment` and the agent's profile send the command's calls through the proxy, and `shims`
do so for agents that it starts later. `child` is the command's process, in `sandbox` if asked.
`report` and `closing` tell the person, before and after.
"""
