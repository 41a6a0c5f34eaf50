"""The replay test, of the shipped recording or of a user's own."""

import json
import time

import numpy as np
import pytest

from hil_tests.harness.processes import PATIENCE, radiofix
from hil_tests.harness.traffic import RECORDINGS, distance, frame_key, paired
from radiofix_edge.errors import RadiofixError
from radiofix_edge.files.recording import is_recording
from radiofix_gateway.models.sources import model_source
from radiofix_training.evaluation.gate import MIN_FIXES, Gate

_YARD_MEAN = 70.0  # metres; the yard's centre scores over 150
_ALLOWANCE = 2  # times the error that training measured


def _stop(message):
    pytest.fail(message, pytrace=False)


def _run(*arguments):
    result = radiofix(*arguments, check=False)
    if result.returncode:
        _stop(result.stderr)
    return result


class Replay:
    def __init__(self, option):
        self._option = option
        self._recording = option("--recording") or RECORDINGS / "yard.jsonl"
        self._frames = self._decoded(self._recording)
        if not self._frames:
            _stop(
                f"{self._recording} has no frames; for raw gateway traffic, name your devices with --device"
            )
        if truth := option("--truth") or (not option("--recording") and RECORDINGS / "yard.truth.jsonl"):
            self._add_truth(truth)
        try:
            self._model = option("--model") and model_source(str(option("--model")), None).changed()
        except RadiofixError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    def play(self, site):
        """The answers. A file of frames that is no recording is sent as frame JSON."""
        with self._recording.open("rb") as file:
            is_raw = is_recording(file.read(32))
        if not is_raw:
            site.observer.send(self._frames)
        elif not site.has_serial and b'"kind":"serial"' in self._recording.read_bytes():
            (_stop if self._is_own else pytest.skip)("the recording has serial traffic: give --board-serial")
        else:
            speed = self._option("--replay-speed")
            played = _run("replay", self._recording, "--speed", speed, *site.replay_flags)
            if "left out" in played.stderr:
                _stop(f"{played.stderr}This test has one serial port; record one at a time.")
        return self._answers(site.observer)

    def judge(self, answers):
        """The figures as text, and each that is past its bound."""
        pairs = paired(answers, self._frames)
        fixes = [(each, answer) for each, answer in pairs if "reason" not in answer]
        lines = [
            f"Model {answers[0]['model']}: {len(pairs):,} frames answered, {len(fixes):,} with a position"
        ]
        faults = []
        if self._model and answers[0]["model"] != self._model.id:
            faults.append(f"the service runs model {answers[0]['model']}, and --model is {self._model.id}")
        truthful = [answer for each, answer in pairs if {"x", "latitude"} & each.get("truth", {}).keys()]
        scored = np.array([(distance(fix, each.get("truth")), fix["radius95"]) for each, fix in fixes])
        metres, radii = scored.reshape(-1, 2)[~np.isnan(scored.reshape(-1, 2)[:, 0])].T
        max_mean, min_coverage, min_fixes = map(
            self._option, ("--max-mean", "--min-coverage95", "--min-fixes")
        )
        gate = Gate(min_fixes=MIN_FIXES if min_fixes is None else min_fixes)
        share, mean, coverage = len(fixes) / len(pairs), np.nan, np.nan
        if len(metres):
            share, mean, coverage = (
                min(share, len(metres) / len(truthful)),
                metres.mean(),
                (metres <= radii).mean(),
            )
            gate = gate._replace(max_mean=self._usual_bound() if max_mean is None else max_mean)
            gate = gate._replace(min_coverage95=min_coverage)
            bound = "no bound" if gate.max_mean is None else f"bound {gate.max_mean:.1f} m"
            lines += [
                f"Against the truth of {len(metres):,}: mean error {mean:.1f} m ({bound}), "
                f"median {np.median(metres):.1f} m, p95 {np.quantile(metres, 0.95):.1f} m",
                f"Within radius95: {coverage:.1%}",
            ]
        elif truthful:
            faults.append(
                "no frame with a truth got a position in that truth's units; is the model of this site?"
            )
        elif (max_mean, min_coverage) != (None, None):
            faults.append("no frame has a truth, so the bounds cannot be checked; give --truth or --box")
        else:
            lines.append("No frame has a truth, so the error is not judged.")
        return "\n".join(lines), faults + gate.faults(mean, coverage, share)

    @property
    def _is_own(self):
        return bool(self._option("--model") or self._option("--recording"))

    def _usual_bound(self):
        if not self._model:
            return _YARD_MEAN
        validation = self._model.manifest.validation
        return validation and _ALLOWANCE * validation.errors.mean

    def _decoded(self, path):
        flags = [f"{flag}={value}" for flag in ("--box", "--device") for value in self._option(flag)]
        return [json.loads(line) for line in _run("decode", path, *flags).stdout.splitlines()]

    def _add_truth(self, path):
        truths = {}
        for each in self._decoded(path):
            truths.setdefault(frame_key(each), []).append(each.get("truth"))
        if truths.keys().isdisjoint(map(frame_key, self._frames)):
            _stop(f"{path} has none of the recording's frames, by device and counter")
        for each in self._frames:
            if (waiting := truths.get(frame_key(each))) and (truth := waiting.pop(0)):
                each["truth"] = truth

    def _answers(self, observer):
        """It waits for as long as they keep coming, so a long recording may take its time."""
        devices = {frame_key(each)[0] for each in self._frames}
        answers, deadline = [], time.monotonic() + PATIENCE
        while len(answers) < len(self._frames):
            time.sleep(0.2)
            so_far = [each for each in observer.answers() if frame_key(each)[0] in devices]
            if len(so_far) > len(answers):
                answers, deadline = so_far, time.monotonic() + PATIENCE
            elif time.monotonic() > deadline:
                _stop(
                    f"only {len(answers):,} of {len(self._frames):,} frames were answered. Without pauses, "
                    "uplinks that repeat a counter can pass for copies: try --replay-speed 1"
                )
        return answers
