"""The durable queue, and the outbox that sends from it."""

import sqlite3
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from radiofix_gateway.delivery import outbox as outbox_module
from radiofix_gateway.delivery import queue as queue_module
from radiofix_gateway.delivery.database import StateDatabase
from radiofix_gateway.delivery.outbox import ANSWERS, Outbox
from radiofix_gateway.delivery.queue import DurableQueue
from radiofix_gateway.sources.mqtt.topics import Message
from radiofix_gateway.status import Counters


class Wire:
    """A connection whose messages reach the broker only when told."""

    def __init__(self):
        self.under_way, self.is_open = [], True

    def publish(self, message, on_reply):
        self.under_way.append((on_reply, int(message.payload)))

    def end(self, _cause):
        self.is_open = False


def numbered(numbers):
    return [Message("topic", str(number).encode()) for number in numbers]


def spool_at(path):
    return StateDatabase(path, ANSWERS.definition)


def started(path):
    session, spool, counters = SimpleNamespace(connection=None), spool_at(path), Counters()
    return session, spool, Outbox(session, spool, 1e6, counters), counters


def deliver(session, count, reason="Success"):
    wire = session.connection
    taken, wire.under_way = wire.under_way[:count], wire.under_way[count:]
    for on_reply, _ in taken:
        on_reply(ReasonCode(PacketTypes.PUBACK, reason))
    return [number for _, number in taken]


def drain(session, outbox):
    session.connection, received = session.connection or Wire(), []
    while outbox.queue:
        outbox.advance()
        received += deliver(session, 10_000)
    return received


def steps_of(*names):
    return st.lists(st.tuples(st.sampled_from(names), st.integers(1, 7)))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(steps_of("add", "remove", "replace", "save", "save_changes", "crash"))
def test_the_queue_agrees_with_a_dict_and_a_crash_keeps_what_was_written(tmp_path_factory, steps):
    path = tmp_path_factory.mktemp("queue") / "spool.sqlite"
    spool, entries, on_disk = spool_at(path), {}, {}
    queue = DurableQueue(spool, ANSWERS)
    for turn, (step, count) in enumerate(steps):
        if step == "add":
            entries |= enumerate(numbered(range(count)), queue.last + 1)
            queue.add(numbered(range(count)))
        elif step == "remove":
            entries.pop(count, None)
            queue.remove(count)
        elif step == "replace":
            entries |= {count: Message("new", b"%d" % turn)} if count in entries else {}
            queue.replace(count, Message("new", b"%d" % turn))
        elif step == "save":
            on_disk = dict(entries)
            assert queue.save()
        elif step == "save_changes":
            on_disk = {number: entries[number] for number in on_disk if number in entries}
            queue.save_changes()
        else:
            spool.close()
            spool, entries = spool_at(path), dict(on_disk)
            queue = DurableQueue(spool, ANSWERS)
        assert len(queue) == len(entries)
        assert queue.after(0, 1000) == [*entries.items()]
        assert queue.after(count, 3) == [item for item in entries.items() if item[0] > count][:3]
        assert all(number in on_disk for number in entries if number <= queue.safe)
    spool.close()


def test_a_queue_past_its_count_drops_the_oldest(tmp_path):
    dropped = []
    queue = DurableQueue(spool_at(tmp_path / "spool.sqlite"), ANSWERS, dropped.append, max_entries=5)
    queue.add(numbered(range(8)))
    queue.save()
    assert (dropped, [entry for _, entry in queue.after(0, 9)]) == ([3], numbered(range(3, 8)))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(steps_of("add", "deliver", "lose", "connect", "stall", "crash"))
def test_whatever_was_called_safe_arrives_and_in_order(tmp_path_factory, steps):
    path = tmp_path_factory.mktemp("spool") / "spool.sqlite"
    (session, spool, outbox, _), sent, received = started(path), [], []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(outbox_module, "MAX_UNCONFIRMED", 5)
        for step, count in steps:
            if step == "add":
                sent += range(len(sent), len(sent) + count)
                outbox.send(numbered(sent[-count:]))
            elif step == "deliver" and session.connection:
                received += deliver(session, count)
            elif step in ("lose", "connect"):
                session.connection = Wire() if step == "connect" else None
            elif step == "stall":
                outbox.save_if_stalled()
            elif step == "crash":  # what was not yet safe is unacknowledged upstream, and comes again
                again = sent[len(sent) - (outbox.queue.last - outbox.queue.safe) :]
                spool.close()
                session, spool, outbox, _ = started(path)
                outbox.send(numbered(again))
            outbox.advance()
        received += drain(session, outbox)
    spool.close()

    assert received == sent


def test_a_broker_over_its_quota_gets_the_answers_again_and_a_forbidden_one_is_counted(tmp_path):
    session, _, outbox, counters = started(tmp_path / "spool.sqlite")
    session.connection = Wire()
    outbox.send(numbered(range(3)))

    deliver(session, 1, "Not authorized")
    assert "Not authorized" in outbox.problem
    deliver(session, 1, "Quota exceeded")
    assert not session.connection.is_open

    session.connection = Wire()
    assert (drain(session, outbox), counters.answers_dropped) == ([1, 2], 1)
    assert outbox.problem is None


def test_on_a_full_disk_answers_wait_in_bounded_memory_and_are_not_called_safe(tmp_path, monkeypatch, caplog):
    opened = []
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, real=sqlite3.connect: opened.append(real(path)) or opened[0]
    )
    monkeypatch.setattr(queue_module, "MAX_IN_MEMORY", 1000)
    session, _, outbox, counters = started(tmp_path / "spool.sqlite")
    opened[0].execute("PRAGMA max_page_count = 8")

    for start in range(0, 1000, 100):
        outbox.send(numbered(range(start, start + 100)))
    saved = outbox.queue.safe
    assert 0 < saved < 1000
    assert "free some disk space" in caplog.text
    assert not counters.answers_dropped

    outbox.send(numbered(range(1000, 2000)))
    assert counters.answers_dropped == 1000 - saved
    assert drain(session, outbox) == [*range(saved), *range(1000, 2000)]


def test_a_damaged_spool_is_set_aside(tmp_path):
    (tmp_path / "spool.sqlite").write_bytes(b"not a database" * 100)

    queue = DurableQueue(spool_at(tmp_path / "spool.sqlite"), ANSWERS)

    queue.add(numbered([1]))
    assert queue.save()
    assert (tmp_path / "spool.damaged").read_bytes().startswith(b"not a database")
