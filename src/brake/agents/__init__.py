"""One profile for each coding agent."""
