"""`brake demo`: a runaway `agent`, a fake `provider`, and the real proxy between them."""
