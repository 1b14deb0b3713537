"""`brake search`."""

import click

from brake.cli.capped import pretty_flag, send

_MOST_RESULTS = {"tavily": 20, "exa": 100, "brave": 20, "serpapi": 100}


@click.command()
@click.argument("provider", type=click.Choice(list(_MOST_RESULTS), case_sensitive=False))
@click.argument("words", metavar="QUERY...", nargs=-1, required=True)
@click.option("--results", type=click.IntRange(1), help="How many to ask for.")
@click.option(
    "--depth", help="Tavily: basic (the default), fast, ultra-fast, or advanced at twice the price."
)
@click.option("--type", "kind", help="Exa: auto (the default), fast, instant, deep and others.")
@click.option("--engine", help="SerpApi: google (the default), bing and others.")
@pretty_flag
def search(
    provider: str,
    words: tuple[str, ...],
    results: int | None,
    depth: str | None,
    kind: str | None,
    engine: str | None,
    pretty: bool,
) -> None:
    """Search the web, within the budget of BRAKE_KEY. Prints JSON with the cost."""
    query = " ".join(words).strip()
    if not query:
        raise click.UsageError("The query is empty.")
    if results and results > _MOST_RESULTS[provider]:
        raise click.UsageError(f"{provider} gives at most {_MOST_RESULTS[provider]} results.")
    for option, value, owner in (
        ("depth", depth, "tavily"),
        ("type", kind, "exa"),
        ("engine", engine, "serpapi"),
    ):
        if value is not None and provider != owner:
            raise click.UsageError(f"--{option} is for {owner} only.")
    if provider == "tavily":
        body = {"query": query, "search_depth": depth or "basic", "max_results": results}
        send("POST", "/tavily/search", body=body, pretty=pretty)
    if provider == "exa":
        body = {"query": query, "type": kind or "auto", "numResults": results}
        send("POST", "/exa/search", body=body, pretty=pretty)
    if provider == "brave":
        send("GET", "/brave/res/v1/web/search", query=[("q", query), ("count", results)], pretty=pretty)
    parameters = [("engine", engine or "google"), ("q", query), ("num", results)]
    send("GET", "/serpapi/search.json", query=parameters, pretty=pretty)
