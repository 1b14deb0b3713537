"""One module for each agent, with its `PROFILE`. None of them writes to the user's own settings."""
