"""`radiofix bench`: what a model costs on this machine."""

import click

from radiofix.flags.ranges import NumberRange


@click.command()
@click.argument("model")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
@click.option(
    "--seconds", type=NumberRange(0, 600), default=2.0, show_default=True, help="How long to measure."
)
def bench(model: str, as_json: bool, seconds: float) -> None:
    """Measure a model's time and memory on this machine, and say what it needs of the runtime.

    Run it on the board. MODEL is a file, a model folder or a model server's URL.
    """
    import msgspec

    from radiofix_gateway.models.cost import describe, measure
    from radiofix_gateway.models.sources import model_source

    cost = measure(model_source(model, None), seconds)
    click.echo(msgspec.json.encode(cost) if as_json else "\n".join(describe(cost)))
