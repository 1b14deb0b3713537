"""Sends the alerts that the ledger posts.

A process's `sender` has the ledger's outbox make one delivery for each of the `destinations`, and sends it
as a `message` over one of the `channels`. A message's `links` are signed here and acted on by `admin.links`.
"""
