"""`radiofix demo`: the whole loop on a simulated site."""

import click

from radiofix.flags.ranges import NumberRange


@click.command()
@click.option(
    "--seconds",
    type=NumberRange(0, 86_400, min_open=True),
    default=30,
    show_default=True,
    metavar="N",
    help="How long to show positions, from the first one.",
)
@click.option("--browser/--no-browser", default=True, help="Open the map, where there is a display.")
def demo(seconds: float, browser: bool) -> None:
    """Simulate a site, train on it, and watch devices move on the map."""
    from radiofix_edge.errors import needs_extra

    with needs_extra("demo", "the demo"):
        import amqtt  # noqa: F401 (missed now, rather than after the training)
    from radiofix_gateway.demo.show import run_demo

    run_demo(seconds, browser)
