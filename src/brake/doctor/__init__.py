"""`brake doctor`: finds what would let spend around the cap.

`state` checks the ledger or server, `secrets` what an agent could read, and `endpoints` where agents are set
to call. Those change nothing. `proof` sends a call that must be refused.
"""
