"""The paid APIs: maps, search, and those that users define.

A `PaidApi` (in `api`) finds a request's endpoint in its descriptor. The endpoint's pricer (see `registry`)
reads the request into a `Bill` (in `bill`): the most that it can cost, and how to find what it did cost in
the reply. Any other route is refused.
"""
