"""`radiofix simulate`: a survey, a test file and a recording of a site that does not exist."""

import hashlib
import io
from pathlib import Path

import click

from radiofix.flags.ranges import NumberRange
from radiofix_edge.errors import SettingsError
from radiofix_edge.frame import Frame
from radiofix_edge.messages.frame_json import encode_frame

_MARK = ".simulated"  # has the digests of the files, which may then be written again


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
    from radiofix_training.simulator.traffic import simulate_site
    from radiofix_training.simulator.wire import recorded_events

    survey, test = simulate_site(preset, seed, theft, adr, gain_spread)
    events = recorded_events(test, routes)
    recording = io.BytesIO()
    writer = RecordingWriter(recording)
    for event in events:
        writer.write(event)
    files = {
        "survey.jsonl": (_lines(survey), f"{len(survey):,} simulated frames"),
        "test.jsonl": (_lines(test), f"{len(test):,} simulated frames"),
        "recording.jsonl": (recording.getvalue(), f"the test frames as {len(events):,} messages"),
    }
    output.mkdir(parents=True, exist_ok=True)
    ours = (output / _MARK).read_text(errors="replace").split() if (output / _MARK).exists() else []
    for name, (content, _) in files.items():
        if (path := output / name).exists() and _digest(path.read_bytes()) not in (*ours, _digest(content)):
            raise SettingsError(
                f"{path} is not as simulate wrote it, and may be real; give another -o, or delete it"
            )
    (output / _MARK).write_text("".join(f"{_digest(content)}\n" for content, _ in files.values()))
    for name, (content, what) in files.items():
        with atomic_write(output / name) as file:
            file.write(content)
        click.echo(f"{output / name}: {what}", err=True)


def _lines(frames: list[Frame]) -> bytes:
    return b"".join(encode_frame(frame) + b"\n" for frame in frames)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
