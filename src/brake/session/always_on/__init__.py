"""`brake enable`: an agent's plain command starts in a session.

A block in each shell's startup file (`blocks`, `startup_files`) sends the command to its wrapper
(`wrappers`). The wrapper starts Brake, which decides whether the command needs a session (`launch`).
"""
