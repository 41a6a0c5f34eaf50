"""`radiofix run`: the service."""

from pathlib import Path
from typing import Any

import click

from radiofix.flags.locating import alias_option, speed_option
from radiofix.flags.sources import SourceFlags, site_options, source_options
from radiofix.flags.zoning import zoning_options


def _floor_plans(_context: Any, _option: Any, given: tuple[tuple[Path, str], ...]) -> list[dict[str, Any]]:
    plans = []
    for image, place in given:
        parts = [part.strip() for part in place.split(",", 4)]
        if len(parts) < 4:
            raise click.BadParameter(f"{place!r} is not LEFT,BOTTOM,RIGHT,TOP in metres, such as 0,0,25,20")
        plans.append({"image": image.absolute(), "extent": parts[:4], "floor": (*parts, None)[4]})
    return plans


def _names(_context: Any, _option: Any, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all(all(map(str.strip, pair.partition("="))) for pair in pairs):
        raise click.BadParameter("give DEVICE=NAME, such as 008000000000fe36='trailer 17'")
    return dict(pair.split("=", 1) for pair in pairs)


@click.command()
@site_options
@click.option("--model-poll", type=float, metavar="SECONDS", help="[default: 1, or 5 for a URL]")
@source_options
@click.option(
    "--http", metavar="[HOST:]PORT", help="Serve the map and the API. Beyond loopback it needs a token."
)
@click.option(
    "--http-token-file", type=click.Path(dir_okay=False, path_type=Path), help="Or set RADIOFIX_HTTP_TOKEN."
)
@click.option(
    "--http-admin-token-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The token for editing. Or set RADIOFIX_HTTP_ADMIN_TOKEN.",
)
@click.option(
    "--floor-plan",
    type=(Path, str),
    multiple=True,
    callback=_floor_plans,
    metavar="IMAGE LEFT,BOTTOM,RIGHT,TOP[,FLOOR]",
    help="A picture under the map, and its edges in metres. Repeatable.",
)
@click.option(
    "--tiles", metavar="URL", help="A tile server for the map, which then learns where the site is."
)
@zoning_options
@click.option("--zone-silence", type=float, metavar="SECONDS", help="[default: by each device's pace]")
@click.option("--home-assistant/--no-home-assistant", default=None, help="Announce devices to it.")
@click.option("--owntracks/--no-owntracks", default=None, help="Publish in its format too.")
@click.option("--webhook", multiple=True, metavar="URL", help="Post each event's JSON there. Repeatable.")
@click.option("--notify", multiple=True, metavar="URL", help="Send events through Apprise. Repeatable.")
@click.option("--traccar", multiple=True, metavar="URL", help="Forward positions to its OsmAnd port.")
@click.option(
    "--history", type=float, metavar="DAYS", help="Keep positions this long; 0 keeps none.  [default: 7]"
)
@click.option(
    "--device-name",
    "names",
    multiple=True,
    metavar="DEVICE=NAME",
    callback=_names,
    help="What to call a device. Repeatable.",
)
@click.option("--topic", "topics", multiple=True, help="Read this in place of the usual topics. Repeatable.")
@click.option("--poll", type=float, metavar="SECONDS", help="Make the mDot on each port transmit this often.")
@click.option("--device", "devices", multiple=True, help="Locate it from raw gateway topics too. Repeatable.")
@click.option("--box", "boxes", multiple=True, metavar="DEVEUI", help="An mDot Box. Repeatable.")
@alias_option
@click.option("--merge-window", type=float, metavar="SECONDS", help="The wait for copies.  [default: 0.5]")
@click.option("--tracking/--no-tracking", default=None, help="Use earlier frames too.  [default: on]")
@speed_option
@click.option("--name", help="The service's name and MQTT client id.  [default: made once and kept]")
@click.option(
    "--state", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Its own folder."
)
def run(sources: SourceFlags, **flags: Any) -> None:
    """Locate live frames from brokers, serial ports and phones, and collect a survey.

    Answers go to the first broker, or with no broker to standard output. Without a model, positions are
    the weighted centroid of the gateways, by their coordinates in the uplinks.
    """
    import asyncio
    from contextlib import closing

    from radiofix_edge.errors import SettingsError
    from radiofix_gateway.logs import start_logging
    from radiofix_gateway.service.state import open_state

    settings = sources.settings(need_source=False, **flags)
    if not (settings.mqtt or settings.serial or settings.http):
        raise SettingsError(
            "nothing to listen to: give --mqtt mqtt://HOST:PORT, --serial PORT or --http PORT"
        )
    if settings.zones and not (settings.model or settings.http):
        raise SettingsError("zones need a model: give --model FILE too")
    if (settings.home_assistant or settings.owntracks) and not settings.mqtt:
        raise SettingsError("Home Assistant and OwnTracks read from a broker: give --mqtt mqtt://HOST:PORT")

    from radiofix_gateway.service import lifecycle
    from radiofix_gateway.service.wiring import wired

    start_logging()
    with closing(open_state(settings, sources.config)) as state, wired(settings, state) as parts:
        asyncio.run(lifecycle.run(parts))
