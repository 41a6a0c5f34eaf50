"""False and missed zone events and their delay, through the code the gateway runs."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec
import numpy as np

from radiofix_edge.answer import Answer
from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame
from radiofix_edge.scoring import true_points
from radiofix_edge.site import Site
from radiofix_edge.zones.watch import ZoneWatch
from radiofix_training.evaluation.crossings import Outcome, ZoneTally
from radiofix_training.evaluation.scores import true_floors

_LISTED_ZONES = 10


class ZoneFigures(msgspec.Struct, frozen=True, kw_only=True):
    """Delays leave out devices that were first seen inside."""

    crossings: int
    missed: int
    false_events: int
    median_delay: float | None  # seconds
    p90_delay: float | None
    median_delay_frames: float | None


class ZoneEvaluation(ZoneFigures, frozen=True, kw_only=True):
    by_zone: dict[str, ZoneFigures]  # the most mistakes first; without zones where nothing happened


class ZoneScorer:
    def __init__(self, site: Site, watch: ZoneWatch) -> None:
        self._site, self._watch = site, watch
        self.tally = ZoneTally()

    def add(self, frames: Sequence[Frame], answers: Sequence[Answer]) -> None:
        points = true_points(self._site, [frame.truth for frame in frames])
        assert self._watch.zones
        truths = self._watch.zones.containing(points, true_floors(self._site, frames).astype(np.intp))
        verdicts = self._watch.observe(frames, answers)
        for frame, answer, x, truth, verdict in zip(
            frames, answers, points[:, 0], truths, verdicts, strict=True
        ):
            if verdict.counted and frame.device is not None:
                known = None if np.isnan(x) else truth
                self.tally.add(frame.device.casefold(), answer.timing.clock, known, set(verdict.inside))

    def evaluation(self) -> ZoneEvaluation:
        if not self.tally:
            raise InputError("zones follow devices, and no frame names one; add a device column or field")
        outcomes = self.tally.outcomes()
        by_zone = [(name, zone_figures(outcomes[name])) for name in sorted(outcomes)]
        by_zone.sort(key=lambda item: -item[1].missed - item[1].false_events)
        overall = zone_figures(outcome for each in outcomes.values() for outcome in each)
        return ZoneEvaluation(**msgspec.structs.asdict(overall), by_zone=dict(by_zone))


def zone_figures(outcomes: Iterable[Outcome]) -> ZoneFigures:
    outcomes = list(outcomes)
    crossings = [crossing for outcome in outcomes for crossing in outcome.crossings]
    frames = [each.frames for each in crossings if each.frames is not None and not each.first_seen]
    seconds = [each.seconds for each in crossings if each.seconds is not None and not each.first_seen]
    return ZoneFigures(
        crossings=len(crossings),
        missed=sum(crossing.frames is None for crossing in crossings),
        false_events=sum(outcome.false_events for outcome in outcomes),
        median_delay=round(float(np.median(seconds)), 2) if seconds else None,
        p90_delay=round(float(np.percentile(seconds, 90)), 2) if seconds else None,
        median_delay_frames=float(np.median(frames)) if frames else None,
    )


def describe_zones(evaluation: ZoneEvaluation) -> Iterator[str]:
    yield f"Zones: {_describe(evaluation)}"
    if len(evaluation.by_zone) > 1:
        for name, figures in list(evaluation.by_zone.items())[:_LISTED_ZONES]:
            yield f"  {name!r}: {_describe(figures)}"
    if len(evaluation.by_zone) > _LISTED_ZONES:
        yield f"  and {len(evaluation.by_zone) - _LISTED_ZONES:,} more, which --json lists"


def describe_delay(figures: ZoneFigures) -> str | None:
    if figures.median_delay is not None:
        return f"median {figures.median_delay:,.1f} s, 90% {figures.p90_delay:,.1f} s"
    if figures.median_delay_frames is not None:
        return f"median {figures.median_delay_frames:g} frame{'s' * (figures.median_delay_frames != 1)}"
    return None


def _describe(figures: ZoneFigures) -> str:
    counts = (
        f"crossings {figures.crossings:,}, missed {figures.missed:,}, false events {figures.false_events:,}"
    )
    delay = describe_delay(figures)
    return f"{counts}; delay {delay}" if delay else counts
