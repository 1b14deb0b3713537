"""`--on-cap wait`, `ask` and `exit`. docs/pausing.md has the rules.

`pauser` runs a pause. `calls` parks calls, and `standing` asks whether the session may go on.
`tree` stops, continues and ends the command's processes, `watchdog` continues them if Brake dies, and
`keyboard` keeps Ctrl-C working while they are stopped. `ask` and the `ask_*` modules put the question.
"""
