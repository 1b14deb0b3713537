"""`--isolate`: runs the command under bubblewrap, or not at all.

`mounts` decides what the command sees, `seccomp` keeps it from typing into the user's shell, and `entry`
is the first thing to run inside. The network is shared, unless `--lock-network` is given.

With that flag, `lock` serves the only ways out of a network that has nothing but loopback: `listeners`
opens them, `resolver` is its DNS, `locked_files` shuts the ways through the file system,
`signed_gateways` those through Brake's own port, and `session.server_relay` ties to the session whatever
is sent to a server.
"""
