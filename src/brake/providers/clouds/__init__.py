"""The clouds, where a call's host, model and price depend on its region or its deployment."""
