"""What the tests share: fake providers, and Brake as a user runs it."""
