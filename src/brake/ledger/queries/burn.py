"""Who has been spending lately."""

from brake.core.scopes import Payer
from brake.ledger.sql import money_sum
from brake.ledger.store import Tx
from brake.ledger.totals import PAYER

_PAYER = ", ".join(PAYER)
_DEAREST = f"""SELECT {_PAYER}, counted FROM (
    SELECT {_PAYER}, {money_sum("cost - covered")} AS counted
    FROM payer_totals WHERE slot >= ? GROUP BY {_PAYER}
) AS lately WHERE NOT EXISTS (SELECT 1 FROM keys WHERE id = key_id AND (revoked = 1 OR expires_at <= ?))
ORDER BY counted DESC LIMIT ?"""


def dearest_payers(tx: Tx, since: int, most: int) -> list[tuple[Payer, int]]:
    """Those that can still spend, with what caps have counted of them since that slot."""
    return [(Payer(*row[:-1]), int(row[-1])) for row in tx.rows(_DEAREST, (since, tx.now, most))]
