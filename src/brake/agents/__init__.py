"""All that Brake knows of each coding agent.

`profile` says what a profile holds, and `profiles` has one for each agent. `registry` lists them and finds
the one that a command starts; `recognition` finds the one that sent a request. `connection` is what a profile
is given to send its agent through a session, and `arguments` and `reading` help it to read the agent's
command line and settings.

A shim loads one profile each time that its agent starts, so profiles import only light modules.
"""
