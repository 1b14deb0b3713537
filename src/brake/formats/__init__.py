"""The wire formats: what a request may cost, and what a reply did cost. Nothing here does I/O.

`base` is the contract with the proxy. Each format (see `format`) parses a request and a reply into `facts`.
`hold` and `charge` turn facts into money, and `quote` and `meter` join those parts for one call. `registry`
names the formats and framings, for providers' descriptors.
"""
