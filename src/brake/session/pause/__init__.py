"""`--on-cap wait`, `ask` and `exit`. docs/pausing.md has the rules.

`pauser` decides, and parks calls. `tree` stops, continues and ends the command's processes, `watchdog`
continues them if Brake dies, and `keyboard` keeps Ctrl-C working while they are stopped.
"""
