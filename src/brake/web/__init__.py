"""All that is served over HTTP but calls: the admin API, the dashboard, alert links and metrics.

`ports` lists each port's routes for the `router`. Their handlers block only in the threads of `lanes`.
"""
