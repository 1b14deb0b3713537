"""`brake doctor`: finds what would let spend around the cap.

`agents` checks how each agent would start, `state` the ledger or server, `secrets` what an agent could read,
and `endpoints` where agents are set to call. Those change nothing. `proof` sends a call that must be refused.
"""
