"""A seeded fault run against the fake provider's own bill. docs/operations.md describes it."""
