"""A link between two loopback ports, on which a round trip takes the given seconds."""

import asyncio
import sys
import time
from contextlib import closing, suppress


async def carry(reader, writer, delay):
    on_the_way = asyncio.Queue()

    async def deliver():
        with closing(writer):
            while sent := await on_the_way.get():
                await asyncio.sleep(sent[0] - time.monotonic())
                writer.write(sent[1])

    delivering = asyncio.create_task(deliver())
    with suppress(OSError):
        while data := await reader.read(1 << 20):
            on_the_way.put_nowait((time.monotonic() + delay, data))
    on_the_way.put_nowait(None)
    await delivering


async def main(port, target, seconds):
    async def link(from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", target)
        await asyncio.gather(
            carry(from_client, to_server, seconds / 2), carry(from_server, to_client, seconds / 2)
        )

    await (await asyncio.start_server(link, "127.0.0.1", port)).serve_forever()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
