import itertools
import sqlite3
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radiofix_gateway.counters import Counters
from radiofix_gateway.delivery import outbox as outbox_module
from radiofix_gateway.delivery.database import Spool
from radiofix_gateway.delivery.outbox import Outbox
from radiofix_gateway.sources.mqtt.topics import Message


class Wire:
    """A connection whose messages reach the broker only when told."""

    def __init__(self):
        self.ended = SimpleNamespace(done=lambda: False)
        self.under_way = []
        self._ids = itertools.count(1)

    def publish(self, message):
        self.under_way.append((next(self._ids), int(message.payload)))
        return self.under_way[-1][0]


def numbered(numbers):
    return [Message("topic", str(number).encode()) for number in numbers]


def deliver(link, count):
    taken, link.connection.under_way = link.connection.under_way[:count], link.connection.under_way[count:]
    for packet_id, _ in taken:
        link.on_delivered(packet_id)
    return [number for _, number in taken]


def drain(link, outbox):
    link.connection, received = link.connection or Wire(), []
    while outbox:
        outbox.advance()
        received += deliver(link, 10_000)
    return received


STEPS = st.lists(
    st.tuples(st.sampled_from(["add", "deliver", "lose", "connect", "stall", "crash"]), st.integers(1, 7))
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(STEPS)
def test_whatever_was_called_safe_arrives_and_in_order(tmp_path_factory, steps):
    path = tmp_path_factory.mktemp("spool") / "spool.sqlite"
    link, spool = SimpleNamespace(connection=None), Spool(path, 1e6)
    outbox, sent, received = Outbox(link, spool, Counters()), [], []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(outbox_module, "MAX_IN_FLIGHT", 5)
        for step, count in steps:
            if step == "add":
                sent += range(len(sent), len(sent) + count)
                outbox.add(numbered(sent[-count:]))
            elif step == "deliver" and link.connection:
                received += deliver(link, count)
            elif step in ("lose", "connect"):
                link.connection = Wire() if step == "connect" else None
            elif step == "stall":
                outbox.save_if_stalled()
            elif step == "crash":  # what was not yet safe is unacknowledged upstream, and comes again
                again = sent[len(sent) - (outbox.last - outbox.safe) :]
                spool.close()
                link, spool = SimpleNamespace(connection=None), Spool(path, 1e6)
                outbox = Outbox(link, spool, Counters())
                outbox.add(numbered(again))
            outbox.advance()
        received += drain(link, outbox)
    spool.close()

    assert received == sent


def test_on_a_full_disk_answers_wait_in_memory_and_are_not_called_safe(tmp_path, monkeypatch, caplog):
    opened = []
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, real=sqlite3.connect: opened.append(real(path)) or opened[0]
    )
    link, spool = SimpleNamespace(connection=None), Spool(tmp_path / "spool.sqlite", 1e6)
    opened[0].execute("PRAGMA max_page_count = 8")
    outbox = Outbox(link, spool, Counters())

    for start in range(0, 1000, 100):
        outbox.add(numbered(range(start, start + 100)))
        outbox.advance()

    assert 0 < outbox.safe < 1000
    assert "free some disk space" in caplog.text
    assert drain(link, outbox) == [*range(1000)]


def test_a_damaged_spool_is_set_aside(tmp_path):
    (tmp_path / "spool.sqlite").write_bytes(b"not a database" * 100)

    spool = Spool(tmp_path / "spool.sqlite", 1e6)

    assert spool.append(1, numbered([1]))
    assert (tmp_path / "spool.damaged").read_bytes().startswith(b"not a database")
