"""A real PostgreSQL and a real S3 server, on loopback, both of which demand credentials."""

import secrets

import pytest

pytest.register_assert_rewrite("crashes", "harness")

from postgres import running_postgres  # noqa: E402
from s3 import running_s3  # noqa: E402


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with running_s3(tmp_path_factory.mktemp("s3")) as endpoint:
        yield endpoint


@pytest.fixture
def shared(postgres, s3):
    """The flags of a new service on both servers."""
    blobs = f"s3://paddock/{secrets.token_hex(4)}"
    return ("--database", postgres.new_database(), "--blobs", blobs, "--s3-endpoint", s3)
