"""How a stream is divided into events."""
