"""The upstream origins: what each is called, which routes it has, and how a key goes on its requests.

`builtin` lists a `descriptor` for each, and is cheap to import. `registry` makes from a descriptor the
`provider` that the proxy uses: a `model_api`, whose routes speak wire formats, or one of the paid `apis`.
"""
