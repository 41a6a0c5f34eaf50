"""How long a device may keep quiet before that means something."""

from radiofix_edge.zones.state import DeviceState

_MISSED_FRAMES = 4  # intervals without a frame that make a silence
_SHORTEST, _FIRST = 300.0, 3600.0  # seconds of silence; the second is until a gap is known
_LONE_GAP = 6.5 * 3600  # the most that one gap is believed, so that a daily tag's second is no silence
_PERIOD, _PERIOD_INTERVALS = 26 * 3600.0, 3  # a gap is remembered for one or two; a day holds every habit


def learn_pace(state: DeviceState, gap: float) -> None:
    """A gap counts once it has come twice, since one alone may be a night in a drawer."""
    if state.interval and not (state.gaps or state.earlier_gaps):  # as release 0.1.0 stored it
        state.earlier_gaps = state.interval, state.interval
    state.period += gap
    is_over = state.period > max(_PERIOD, _PERIOD_INTERVALS * (state.interval or 0))
    if len(state.gaps) == 2 and gap <= state.gaps[1] and not is_over:
        return
    state.gaps = tuple(sorted((*state.gaps, gap), reverse=True)[:2])
    known = sorted((*state.gaps, *state.earlier_gaps), reverse=True)
    state.interval = known[1] if len(known) > 1 else min(gap, _LONE_GAP)
    if is_over:
        state.earlier_gaps, state.gaps, state.period = state.gaps, (), 0.0


def patience(state: DeviceState) -> float:
    """In seconds."""
    return max(_SHORTEST, _MISSED_FRAMES * state.interval) if state.interval else _FIRST
