from brake.ledger.stores.remote_tx import RemoteTx


def test_finding_an_answer_does_not_touch_the_others_that_were_fetched():
    """Or a node with thousands of caps takes minutes to start, as it lists them."""
    hashed = set()

    class Name(str):
        def __hash__(self):
            hashed.add(str(self))
            return super().__hash__()

    fetched = [(("SELECT ?", (Name(number),)), [(number,)]) for number in range(100)]
    tx = RemoteTx(None, 0, fetched)
    hashed.clear()
    assert tx.rows("SELECT ?", (Name(7),)) == [(7,)]
    assert hashed == {"7"}
