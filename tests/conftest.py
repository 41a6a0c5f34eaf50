"""Fixtures for the front door's tests."""

from hil_tests.harness.postgres import db, postgres  # noqa: F401
