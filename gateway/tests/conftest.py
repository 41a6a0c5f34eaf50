"""Fixtures for the gateway's tests."""

import pytest
from click.testing import CliRunner

from hil_tests.harness.postgres import db, postgres  # noqa: F401
from radiofix.cli import main


@pytest.fixture
def cli():
    """Runs a command in this process. With `fails`, it must end in one line of error that has that text."""

    def run(*arguments, fails=None):
        result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
        assert bool(result.exit_code) == bool(fails), result.output
        if fails:
            error = result.stderr.splitlines()[-1]
            assert error.startswith("Error: "), result.stderr
            assert fails in error
        return result

    return run
