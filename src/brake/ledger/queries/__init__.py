"""The SQL behind the admin operations, the reports and the alerts."""
