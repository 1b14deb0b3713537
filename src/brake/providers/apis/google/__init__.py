"""Google Maps Platform: three origins that share one provider id and one key."""
