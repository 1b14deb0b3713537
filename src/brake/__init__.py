"""Brake: a hard dollar cap and a kill switch for AI agents. Every module here is private."""
