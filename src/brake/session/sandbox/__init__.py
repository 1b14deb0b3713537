"""`--isolate`: runs the command under bubblewrap, or not at all.

`mounts` decides what the command sees, `seccomp` keeps it from typing into the user's shell, and `entry`
is the first thing to run inside. The network is shared, since the agent needs it and the proxy is on it.
"""
