"""`radiofix doctor`: what is wrong with this site, and how to mend it."""

from typing import Any

import click

from radiofix.flags.locating import alias_option
from radiofix.flags.ranges import NumberRange
from radiofix.flags.sources import SourceFlags, site_options, source_options


@click.command()
@site_options
@source_options
@click.option("--topic", "topics", multiple=True, help="Read this in place of the usual topics. Repeatable.")
@alias_option
@click.option(
    "--seconds", type=NumberRange(0, 86_400), default=15, show_default=True, help="How long to listen."
)
def doctor(sources: SourceFlags, seconds: float, **flags: Any) -> None:
    """Check the runtime, model, database, ports, brokers and traffic.

    Give it the service's config file or flags, and run it as the service's user. The service can
    keep running. The exit status is 1 if a check fails, and 0 with warnings alone.
    """
    import logging

    from radiofix_gateway.doctor.checks import examine

    logging.getLogger("radiofix_gateway").addHandler(logging.NullHandler())  # the findings say it all
    settings = sources.settings(need_source=False, **flags)
    has_failed = False
    for finding in examine(settings, seconds, lambda note: click.echo(note, err=True)):
        click.echo(finding)
        has_failed |= finding.verdict == "FAIL"
    if has_failed:
        raise SystemExit(1)
