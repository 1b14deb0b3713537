import asyncio
import threading

from brake.server.chores import Chores


def test_each_fault_is_logged_once_even_if_it_has_no_message(caplog):
    faults = [TimeoutError(), TimeoutError(), MemoryError(), None, MemoryError()]
    done = threading.Event()

    def chore():
        if not faults:
            done.set()
        elif fault := faults.pop(0):
            raise fault

    async def run():
        chores = Chores()
        chores.every(0, chore)
        await asyncio.to_thread(done.wait, 30)
        await chores.stop()

    asyncio.run(run())
    assert [record.exc_info[0] for record in caplog.records] == [TimeoutError, MemoryError, MemoryError]
