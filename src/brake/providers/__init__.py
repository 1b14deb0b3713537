"""One module for each API: where its key goes, what a request may cost, and what a reply did cost.

Nothing here does I/O. `base` is the contract with the proxy, and `registry` finds a path's provider.
"""
