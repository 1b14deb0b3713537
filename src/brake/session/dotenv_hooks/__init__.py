"""What a session has Python and Node load first, when a .env file names a gateway."""
