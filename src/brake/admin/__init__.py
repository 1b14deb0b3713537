"""The admin operations, each written once. The CLI, the HTTP API and the dashboard all call these.

`operation` says what one is, `registry` lists them, `client` runs one for a command, and `web` serves them.
"""
