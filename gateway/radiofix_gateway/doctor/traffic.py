"""What a while of uplinks says about the network's set-up."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from radiofix_edge.frame import Frame
from radiofix_edge.mdot.levels import PING
from radiofix_edge.messages.box_payload import DOWNLINK
from radiofix_gateway.doctor.findings import Finding, some
from radiofix_gateway.wording import counted

MAX_FRAMES = 20_000  # listening ends here, which bounds memory
_RATE_CHANGES = 2  # a single step is ADR settling after a join
_LONE_SHARE = 0.5


def check_frames(frames: list[Frame], is_known: Callable[[str], bool] | None) -> Iterator[Finding]:
    """`is_known` says whether the model has a receiver, and is None without a model."""
    uplinks = [(frame, gateways) for frame in frames if (gateways := _gateways(frame))]
    if uplinks:
        yield _gateway_count([gateways for _, gateways in uplinks])
    yield from _data_rates(frames)
    if is_known and frames:
        yield _strangers(frames, is_known)


def _gateways(frame: Frame) -> set[str]:
    radio = (each for each in frame.readings if each.network in (None, "lora", "sigfox"))
    return {each.receiver for each in radio} - {DOWNLINK, PING}


def _gateway_count(uplinks: list[set[str]]) -> Finding:
    lone = sum(len(gateways) == 1 for gateways in uplinks)
    names = sorted(set().union(*uplinks))
    if lone == len(uplinks):
        fault = f"every uplink names only one gateway ({some(names)}), which gives a distance at best"
        cure = "run each gateway as a packet forwarder into one ChirpStack or The Things Stack"
        return Finding("warn", "gateways", f"{fault}; {cure}")
    if lone > len(uplinks) * _LONE_SHARE:
        cure = "add gateways, use a slower data rate, or raise the server's deduplication delay"
        return Finding("warn", "gateways", f"{lone} of {len(uplinks)} uplinks name only one gateway; {cure}")
    mean = sum(map(len, uplinks)) / len(uplinks)
    return Finding("ok", "gateways", f"an uplink names {mean:.1f} of {len(names)} gateways on average")


def _data_rates(frames: Iterable[Frame]) -> Iterator[Finding]:
    factors = defaultdict(list)
    for frame in frames:
        if frame.device and frame.spreading_factor:
            factors[frame.device].append(frame.spreading_factor)
    changing = [
        f"{device} (SF{min(seen)} to SF{max(seen)})"
        for device, seen in factors.items()
        if sum(first != second for first, second in itertools.pairwise(seen)) >= _RATE_CHANGES
    ]
    if changing:
        fault = f"it keeps changing for {some(changing)}, as ADR makes it"
        advice = "positions allow for that, but survey at one rate and full power (AT+ADR=0 on an mDot)"
        yield Finding("warn", "data rate", f"{fault}; {advice}")
    elif judged := sum(len(seen) > _RATE_CHANGES for seen in factors.values()):
        yield Finding("ok", "data rate", f"steady for {counted(judged, 'device')}")
    elif factors:
        yield Finding("ok", "data rate", "too few uplinks from each device to judge; give more --seconds")


def _strangers(frames: list[Frame], is_known: Callable[[str], bool]) -> Finding:
    heard = {each.receiver for frame in frames for each in frame.readings}
    known = set(filter(is_known, heard))
    cure = "survey again, or for a replaced one give --alias NEW=OLD"
    if heard and not known:
        fault = f"the model knows none of those heard ({some(sorted(heard))})"
        return Finding("FAIL", "receivers", f"{fault}; use this site's model, {cure}")
    # Gateways only: a phone always hears some access points that are new.
    unknown = Counter(name for frame in frames for name in _gateways(frame) - known)
    if unknown:
        names = some(f"{name} ({counted(count, 'uplink')})" for name, count in unknown.most_common())
        return Finding("warn", "receivers", f"the model has never seen {names}; {cure}")
    return Finding("ok", "receivers", f"the model knows {len(known)} of the {len(heard)} that were heard")
