"""Sets the ledger beside a provider's own cost report.

`reports` knows each report's request and reply, `fetching` reads one page by page, and `comparison` says
what the two sides show. Sessions import this module on every start, so it imports nothing.
"""

ADMIN_KEY_VARIABLES = {"anthropic": "ANTHROPIC_ADMIN_KEY", "openai": "OPENAI_ADMIN_KEY"}
