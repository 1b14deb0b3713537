"""The wire formats: what a request may cost, and what a reply did cost. Nothing here does I/O."""
