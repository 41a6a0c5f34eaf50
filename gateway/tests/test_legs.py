"""Frames get their places from a phone's legs, in whatever order the two arrive."""

from hypothesis import given, settings
from hypothesis import strategies as st

from radiofix_edge.frame import Frame, Reading, Truth
from radiofix_gateway.survey.legs import ENOUGH, Leg, Outing

START = 1_800_000_000.0


def heard(second):
    return Frame((Reading("west", -80),), "tester", counter=second)


def leg(number, version, seconds, is_walk):
    """The legs take turns, 20 s each."""
    starts, end = START + 20 * number, Truth(x=100.0 * number + seconds, y=0.0) if is_walk else None
    return Leg(str(number), version, Truth(x=100.0 * number, y=0.0), starts, starts + seconds, end)


def settle(outing, database, fails=False):
    work = outing.work()
    for each in work:
        database -= set(each.remove)
    for each in [] if fails else work:
        database |= set(each.add)
    outing.done(work, fails)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.data())
def test_the_newest_word_of_each_leg_decides_whatever_the_order_and_the_failures(data):
    seconds = data.draw(st.sets(st.integers(0, 59)))
    lengths = data.draw(
        st.lists(st.lists(st.integers(0, 20), min_size=1, max_size=3), min_size=3, max_size=3)
    )
    legs = [leg(n, version, each, n == 1) for n in range(3) for version, each in enumerate(lengths[n])]
    outing, database = Outing(START), set()
    for step in data.draw(st.permutations([*sorted(seconds), *legs, *legs, *["settle", "fail"] * 4])):
        if isinstance(step, Leg):
            outing.tell([step], START)
        elif isinstance(step, int):
            outing.hear(heard(step), START + step)
        else:
            settle(outing, database, step == "fail")
    settle(outing, database)

    wanted = {}
    for number, (*_, length) in enumerate(lengths):
        inside = sorted(each for each in seconds if 0 <= each - 20 * number < length)
        for each in inside if number == 1 else inside[:ENOUGH]:
            wanted[each] = 100 * number + (each - 20 if number == 1 else 0)
    assert sorted((each.counter, each.truth.x) for each in database) == sorted(wanted.items())
    assert sum(outing.counts("012").values()) == len(wanted)


def test_a_frame_that_waited_in_a_queue_goes_by_its_own_time():
    outing, database = Outing(START), set()
    outing.tell([leg(0, 0, 20, False), leg(2, 0, 20, False)], START)
    outing.hear(Frame(heard(0).readings, "tester", time=START + 5), START + 45)
    settle(outing, database)
    assert [each.truth.x for each in database] == [0]
