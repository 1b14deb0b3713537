"""`brake demo`."""

import json
import os
import tempfile

import click

from brake.cli.output import bar, say
from brake.core import paths
from brake.core.money import amount_text, cost_text

BUDGET_MICROS = 2_000_000


@click.command()
def demo() -> None:
    """Watch a runaway agent meet its cap. Needs no account and no network, and spends nothing."""
    import uvloop

    with tempfile.TemporaryDirectory(prefix="brake-demo-") as home:
        os.environ["BRAKE_HOME"] = home
        os.environ.pop("BRAKE_DATABASE_URL", None)
        uvloop.run(_show())


async def _show() -> None:
    import asyncio

    from aiohttp import web

    from brake.admin.minting import SessionRequest
    from brake.demo import agent, provider
    from brake.server.embedded import embedded

    say(f"An agent is stuck fixing a test on {agent.MODEL}, under a {amount_text(BUDGET_MICROS)} cap.")
    say("The provider is fake, so no money is spent. The proxy and its temporary ledger are real.")
    say("")
    async with await asyncio.get_running_loop().create_server(
        web.Server(provider.handle), "127.0.0.1"
    ) as fake:
        url = f"http://127.0.0.1:{fake.sockets[0].getsockname()[1]}"
        # Named in the settings, the fake stands for Anthropic itself, whose token counter Brake trusts.
        paths.settings_file().write_text(json.dumps({"providers": {"anthropic": {"baseUrl": url}}}))
        environ = {"ANTHROPIC_API_KEY": "not-a-real-key"}
        async with embedded(SessionRequest(BUDGET_MICROS, agent_id="demo"), environ) as host:
            number = spent = 0
            async for turn in agent.run(host.url, host.session.token):
                number, spent = number + 1, spent + turn.cost_micros
                if turn.refusal:
                    say(f"  call {number:2}  refused, and never sent")
                    say("")
                    click.secho(turn.refusal, fg="red", bold=True)
                else:
                    progress = f"{bar(spent, BUDGET_MICROS)}  {cost_text(spent)} spent"
                    say(f"  call {number:2}  {cost_text(turn.cost_micros)}  {progress}")
    say("")
    say(f"The agent stopped at {cost_text(host.summary.spent_micros)}: its next call might not have fitted.")
    say("Now cap a real one:  brake session --budget 5 -- claude")
