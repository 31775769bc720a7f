"""Every test gets an account of its own."""

import os
from collections.abc import Iterator

import pytest

from tests.support import Account, Cluster


def pytest_sessionstart() -> None:
    if "EKSUP_TEST_CONTROL" not in os.environ:
        pytest.exit("run these tests with: localstack/run --self-test")


@pytest.fixture
def account() -> Iterator[Account]:
    fresh = Account()
    yield fresh
    bugs = fresh.events("EmulatorError")
    fresh.control("DELETE", "")
    assert not bugs


@pytest.fixture
def cluster(account: Account) -> Cluster:
    return Cluster(account).create().wait()
