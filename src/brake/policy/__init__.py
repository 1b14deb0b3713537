"""What the user decides: the settings, stored credentials, downgrade ladders and what counts as a loop."""
