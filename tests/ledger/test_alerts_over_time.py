"""Alerts and their pages as a night passes, on both stores."""

from brake.admin import links
from brake.admin.alerted import announce_pause, subject_of
from brake.alerts.links import make
from brake.alerts.message import Message
from brake.alerts.sender import SETTLING
from brake.core.windows import DAY, HOUR
from brake.ledger import messages, runs
from brake.ledger.queries import outbox
from brake.ledger.stops import Stop

AS_OFFERED = links.Form(None, "")


def refuse(books, key):
    payer = key.payer("anthropic")
    _, refusal = books.admit(2_000_000, payer)
    books.apply([Stop(payer, refusal, 0)])


def pause(books, key):
    with books.store.write() as tx:
        runs.pause(tx, key.session, "")
        announce_pause(tx, key, books.owner)


def ready(books):
    """The messages that a sender would take up now."""
    with books.store.read() as tx:
        alerts = [outbox.alert(tx, row[0]) for row in outbox.unrouted(tx, books.owner, False, SETTLING)]
        return [Message(alert, "", tx.now, subject_of(tx, alert)) for alert in alerts]


def test_each_paused_run_has_one_alert_whose_page_follows_the_night(books, store_clock):
    books.cap("agent:night", day=1_000_000)
    until = store_clock.now + DAY
    shop, blog = (
        books.session(name, agent="night", project=name, expires_at=until) for name in ("shop", "blog")
    )
    for key in (shop, blog, shop):
        refuse(books, key)
        assert all(each.alert.data["paused"] for each in ready(books))
        pause(books, key)
    store_clock.now += SETTLING
    sent = {each.title: each for each in ready(books)}
    assert len(ready(books)) == 2
    first, second = (
        sent[f"The run of claude in {name} is paused at the daily cap"] for name in ("shop", "blog")
    )
    assert "Program: claude. Agent: night. Project: shop. Started: Mon 15 Jun 12:00 UTC." in first.text
    one, other = (make(each.alert.id, "raise", store_clock.now) for each in (first, second))

    store_clock.now += 8 * HOUR
    small = links.use(books.context, one, links.Form("0.50", ""))
    assert small.text == "It is now $1.50. That may not be enough: the refused call needed up to $2.0000."
    assert links.use(books.context, other, AS_OFFERED).status == 409

    store_clock.now += 5 * HOUR
    reset = links.use(books.context, other, AS_OFFERED)
    assert (reset.status, reset.heading) == (409, "The daily cap on agent:night has reset")
    assert (reset.figures["Cap"], books.balance("agent:night", "day").hard) == ("$1.00", 1_000_000)
    assert "That was on Mon 15 Jun 20:00 UTC (5h 0m ago)" in links.question(books.context, one).text

    store_clock.now = until
    ended = links.question(books.context, other)
    assert (ended.status, ended.button, ended.command) == (410, "", "")
    assert ended.subject.sentence.startswith("The run ended on Tue 16 Jun 12:00 UTC, when its --ttl ran out")
    assert ended.subject.carry_on == "brake session -- claude --continue"


def test_a_refusal_at_a_quota_has_an_alert_that_offers_no_raise(books, store_clock):
    payer = books.session("night").payer("anthropic")
    refusal = messages.quota_reached("anthropic", "5h", 72.5, store_clock.now + HOUR, 70)
    books.apply([Stop(payer, refusal, 0)] * 2)
    assert ready(books) == []
    store_clock.now += SETTLING
    (message,) = ready(books)
    assert message.title == "A call was blocked by the 5h window of the anthropic subscription"
    assert message.text.startswith("It is 72.5% used. This session stops at 70%.")
    assert message.actions == []
