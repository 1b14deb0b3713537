"""The dashboard and the metrics.

`site` serves them. `pages` fills the templates with `figures`, `charts` and `wording`, and is loaded only
once somebody looks. `actions` runs the forms, and `metrics` counts calls and answers a scrape.
"""
