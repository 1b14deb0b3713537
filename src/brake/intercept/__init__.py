"""A session's HTTPS proxy, which brings calls to Brake whatever address their program was given.

The gate takes each connection and sorts it by host. A metered host goes to the opener, which ends the TLS so
that the call can be capped. Any other goes through a tunnel, unopened.
"""
