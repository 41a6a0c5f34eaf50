"""Writes the simulated recordings in this folder. Run it again when the simulated yard changes."""

from pathlib import Path

from msgspec.structs import replace

from radiofix_edge.files.recording import RecordingWriter
from radiofix_edge.messages.frame_json import encode_frame
from radiofix_training.simulator.traffic import simulate_site
from radiofix_training.simulator.wire import recorded_events

HERE = Path(__file__).parent


def write(name, frames, events):
    (HERE / f"{name}.truth.jsonl").write_bytes(b"".join(encode_frame(frame) + b"\n" for frame in frames))
    with (HERE / f"{name}.jsonl").open("wb") as file:
        writer = RecordingWriter(file)
        for event in sorted(events, key=lambda event: event.time):
            writer.write(event)


def main():
    _, test = simulate_site("yard", 0)
    write("yard", test[:60], recorded_events(test[:60], ["chirpstack", "conduit", "frames", "serial"]))

    # Each of three Conduits reports the uplinks that it heard to a broker of its own.
    frames = [replace(frame, readings=frame.readings[:3]) for frame in test[:24]]
    events = [
        replace(event, source=f"conduit-{number + 1}")
        for frame in frames
        for number, event in enumerate(recorded_events([frame], ["conduit"]))
    ]
    write("three-conduits", frames, events)


if __name__ == "__main__":
    main()
