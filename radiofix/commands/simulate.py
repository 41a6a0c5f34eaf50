"""`radiofix simulate`: a survey, a test file and a recording of a site that does not exist."""

from pathlib import Path

import click

from radiofix.flags.ranges import NumberRange


@click.command()
@click.option("-o", "--output", metavar="FOLDER", type=Path, required=True, help="Where to write the files.")
@click.option(
    "--preset",
    type=click.Choice(["yard", "campus", "building", "building-los"]),
    default="yard",
    show_default=True,
    help="The site.",
)
@click.option(
    "--via",
    "routes",
    type=click.Choice(["chirpstack", "conduit", "frames", "serial"]),
    multiple=True,
    help="How the recorded traffic arrives. Repeat it to share the devices among several routes.  "
    "[default: chirpstack for LoRa, otherwise frames]",
)
@click.option("--theft", is_flag=True, help="Add a tag that is taken off the site.")
@click.option("--adr", is_flag=True, help="Let the network server lower the power of tags at SF7.")
@click.option(
    "--gain-spread",
    type=NumberRange(0, 20),
    default=0.0,
    metavar="DB",
    help="How much devices differ in loudness.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="The same seed gives the same files.")
def simulate(
    output: Path, preset: str, routes: tuple[str, ...], theft: bool, adr: bool, gain_spread: float, seed: int
) -> None:
    """Write a survey, a test file and a recording of a simulated site."""
    from radiofix_edge.atomic import atomic_write
    from radiofix_edge.files.recording import RecordingWriter
    from radiofix_edge.messages.frame_json import encode_frame
    from radiofix_training.simulator.traffic import simulate_site
    from radiofix_training.simulator.wire import recorded_events

    survey, test = simulate_site(preset, seed, theft, adr, gain_spread)
    events = recorded_events(test, routes)
    output.mkdir(parents=True, exist_ok=True)
    for name, frames in (("survey.jsonl", survey), ("test.jsonl", test)):
        with atomic_write(output / name) as file:
            file.writelines(encode_frame(frame) + b"\n" for frame in frames)
        click.echo(f"{output / name}: {len(frames):,} simulated frames", err=True)
    with atomic_write(output / "recording.jsonl") as file:
        writer = RecordingWriter(file)
        for event in events:
            writer.write(event)
    click.echo(f"{output / 'recording.jsonl'}: the test frames as {len(events):,} messages", err=True)
