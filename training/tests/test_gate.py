"""`evaluate` as a release gate."""

import json

import pytest
from click.testing import CliRunner

from radiofix.cli import main


@pytest.fixture
def frames(yard):
    return [json.loads(line) for line in (yard / "test.jsonl").read_text().splitlines()[:100]]


@pytest.fixture
def evaluate(yard_model, tmp_path):
    def run(frames, *flags):
        (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, frames)))
        arguments = ["evaluate", yard_model, tmp_path / "test.jsonl", "--json", *flags]
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return run


def test_each_bound_passes_at_its_figure_and_fails_past_it(evaluate, frames):
    for each in frames[::20]:
        each["truth"]["latitude"] += 0.01
    figures = json.loads(evaluate(frames).stdout)
    mean, percent = figures["mean"], round(100 * figures["coverage95"])
    for least in (percent, percent / 100, f"{percent}%"):
        assert evaluate(frames, "--max-mean", mean, "--min-coverage95", least).exit_code == 0
    for flag, bound, named in [
        ("--max-mean", mean - 0.01, f"the mean error is {mean:g} m"),
        ("--max-mean", 0, "above --max-mean 0"),
        ("--min-coverage95", percent + 1, f"coverage95 is {percent}.00%"),
        ("--min-coverage95", (percent + 1) / 100, f"under --min-coverage95 {percent + 1}.00%"),
    ]:
        failed = evaluate(frames, flag, bound)
        assert (failed.exit_code, json.loads(failed.stdout)) == (1, figures)
        assert named in failed.stderr


def test_frames_without_a_fix_count_against_a_model(evaluate, frames):
    for each in frames[:6]:
        each["readings"] = [{"receiver": "stranger", "rssi": -90}]
    assert evaluate(frames).exit_code == 0
    failed = evaluate(frames, "--max-mean", 1000)
    assert (failed.exit_code, "94.00% of the frames got a fix" in failed.stderr) == (1, True)
    assert evaluate(frames, "--max-mean", 1000, "--min-fixes", 94).exit_code == 0


def test_nothing_scored_is_no_pass(evaluate, frames):
    for change in ({"truth": None}, {"readings": [{"receiver": "stranger", "rssi": -90}]}):
        assert (
            evaluate([each | change for each in frames], "--max-mean", 1e9, "--min-fixes", 0).exit_code == 1
        )


@pytest.mark.parametrize("flags", ["--max-mean nan", "--min-coverage95 nan", "--min-coverage95 101"])
def test_a_bound_that_is_none_is_refused(evaluate, frames, flags):
    assert evaluate(frames, *flags.split()).exit_code == 2
