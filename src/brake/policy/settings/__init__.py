"""The settings file: its values, how it is read, and how commands edit it."""
