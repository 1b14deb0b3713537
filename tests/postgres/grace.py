from brake.ledger.stores.postgres import GRACE
from tests.support.waiting import wait_until


def wait_out_grace(postgres):
    """Just after the database has started, no node counts as dead."""
    uptime = "SELECT extract(epoch FROM now() - pg_postmaster_start_time()) * 1000"
    wait_until(lambda: postgres.sql(uptime)[0][0] > GRACE, "the database's first seconds to pass")
