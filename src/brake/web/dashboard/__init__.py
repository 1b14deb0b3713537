"""The dashboard and the metrics.

`site` routes their requests and `tally` counts calls: a server loads only these until somebody looks.
`pages` fills the templates, with `charts` and `wording`. `actions` runs the forms, and `metrics` the scrape.
"""
