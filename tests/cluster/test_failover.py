"""A real standby takes over from the primary while jobs are under way."""

import pytest

from crashes import Service, survive
from harness import wait_until
from postgres import HOST, running_postgres


def crash(primary):
    primary.control("stop")


def stop_taking_writes(primary):
    """As a managed service fences its old primary. Connections to it stay open."""
    primary.configure("default_transaction_read_only", "on")
    # Writes that had begun have ended once every session has seen the setting.
    in_flight = "SELECT COUNT(*) FROM pg_stat_activity WHERE backend_xid IS NOT NULL"
    wait_until(lambda: primary.sql("SHOW default_transaction_read_only") == "on")
    wait_until(lambda: primary.sql(in_flight) == "0")


@pytest.mark.parametrize("mishap", [crash, stop_taking_writes])
def test_no_job_is_lost_or_finishes_twice(tmp_path, mishap):
    with running_postgres() as primary, running_postgres(primary) as standby:
        primary.configure("synchronous_standby_names", "*")
        wait_until(lambda: primary.sql("SELECT sync_state FROM pg_stat_replication") == "sync")
        # The standby comes first, so a daemon must pass over a server that takes no writes.
        url = primary.url().replace("@", f"@{HOST}:{standby.port},")

        def fail_over():
            mishap(primary)
            standby.control("promote")

        flags = ("--database", url, "--lease", 3, "--attempts", 20, "--worker-wait", 60)
        with Service([tmp_path], *flags) as service:
            survive(service, [fail_over], jobs=24)
            listening = "SELECT COUNT(*) FROM pg_stat_activity WHERE query = 'LISTEN paddock'"
            wait_until(lambda: standby.sql(listening) == "1")
