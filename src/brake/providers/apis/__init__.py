"""The paid APIs: maps, search, and those that users define.

Each is a `PaidApi` (in `api`) with a table of endpoints. An endpoint reads a request into a `Bill` (in
`bill`): the most that it can cost, and how to find what it did cost in the reply. Any other route is refused.
"""
