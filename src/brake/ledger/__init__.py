"""The ledger: the one store that both enforces caps and reports spend.

- `decision` is the admission rule, a pure function.
- `admission` and `settlement` apply it to a batch of calls inside one transaction, over `rules` (caps,
  keys, kills), `counters` (what each cap's window holds) and `loops`.
- `bounds` limits what a call can bring in, and `totals`, `runs`, `accounts` and `quotas` keep what it leaves.
- `stops` has the refusals and kills, and `histories` has what they mean for each session.
- `run_labels` is the index that filtered lists of runs read.
- `writer` gathers a process's calls into batches, `waiting_room` keeps those that wait for money, and
  `kill_watch` tells running calls of a kill.
- `queries` has the SQL of the admin operations and the reports. No SQL is outside this package.
- `store` is the seam: a store only locks, loads and writes, and all the SQL here runs on either store.
  Reads that are named beforehand, by `Tx.expect`, share one round trip to a remote store.

Invariants: a hold is committed before its call is sent, and ends exactly once. Counters and totals are
sums of the call rows. Nothing here holds a prompt, a reply or a provider's key in the clear.
"""
