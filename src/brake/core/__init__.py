"""What every layer shares: money, time, scopes, errors, ids, text and paths."""
