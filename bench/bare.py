"""The least that a relay on Brake's HTTP stack can do: read the body, send it on, copy the reply."""

import asyncio
import sys

import aiohttp
import uvloop
from aiohttp import web

_PER_HOP = ("host", "content-length", "transfer-encoding", "connection")


def _passed_on(headers):
    return {name: value for name, value in headers.items() if name.lower() not in _PER_HOP}


async def main(port, upstream):
    async def relay(request):
        body = await request.content.read()
        async with client.post(
            upstream + request.path, data=body, headers=_passed_on(request.headers)
        ) as reply:
            if reply.content_type != "text/event-stream":
                return web.Response(
                    status=reply.status, body=await reply.read(), headers=_passed_on(reply.headers)
                )
            stream = web.StreamResponse(status=reply.status, headers=_passed_on(reply.headers))
            await stream.prepare(request)
            while chunk := await reply.content.readany():
                await stream.write(chunk)
            return stream

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:
        server = await asyncio.get_running_loop().create_server(
            web.Server(relay, access_log=None), "127.0.0.1", port
        )
        await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1]), sys.argv[2]))
