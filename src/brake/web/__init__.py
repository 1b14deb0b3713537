"""All that is served over HTTP but calls: the admin API, the dashboard, alert links and metrics."""
