"""A provider that costs almost nothing to run: it answers every Messages call at once.

A streamed call gets 500 events, each in a write of its own. With `"hold":true` it gets the first and no more.
"""

import asyncio
import json
import re
import sys

import uvloop

EVENTS = 500
_EVENT_GAP_SECONDS = 0.001
_USAGE = {"input_tokens": 100, "output_tokens": 10}
_MESSAGE = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "claude-sonnet-4-6",
    "usage": _USAGE,
}
_BODY = json.dumps(
    _MESSAGE | {"content": [{"type": "text", "text": "Done."}], "stop_reason": "end_turn"}
).encode()
_WHOLE = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (
    len(_BODY),
    _BODY,
)
_STREAM_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
_LENGTH = re.compile(rb"content-length: *(\d+)", re.I)
_STREAMED = re.compile(rb'"stream": ?true')


def _event(kind, **fields):
    data = f"event: {kind}\ndata: {json.dumps({'type': kind, **fields}, separators=(',', ':'))}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(data), data)


_STREAM = [
    _event("message_start", message=_MESSAGE | {"content": []}),
    _event("content_block_start", index=0, content_block={"type": "text", "text": ""}),
    *[_event("content_block_delta", index=0, delta={"type": "text_delta", "text": "a few more words "})]
    * (EVENTS - 5),
    _event("content_block_stop", index=0),
    _event("message_delta", delta={"stop_reason": "end_turn"}, usage={"output_tokens": 900}),
    _event("message_stop") + b"0\r\n\r\n",
]


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport
        self.head = self.start = b""
        self.missing = None

    def data_received(self, data):
        if self.missing is None:
            head, found, data = (self.head + data).partition(b"\r\n\r\n")
            self.head = b"" if found else head
            if not found:
                return
            length = _LENGTH.search(head)
            self.missing, self.start = int(length[1]) if length else 0, b""
        if len(self.start) < 2000:
            self.start += data[:2000]
        self.missing -= len(data)
        if self.missing <= 0:
            self.missing = None
            self.answer()

    def answer(self):
        if not _STREAMED.search(self.start):
            self.transport.write(_WHOLE)
        elif b'"hold":true' in self.start:
            self.transport.write(_STREAM_HEAD + _STREAM[0])
        else:
            self.transport.write(_STREAM_HEAD)
            self.send_event(0)

    def event(self, number):
        return _STREAM[number]

    def send_event(self, number):
        if number < EVENTS and not self.transport.is_closing():
            self.transport.write(self.event(number))
            asyncio.get_running_loop().call_later(_EVENT_GAP_SECONDS, self.send_event, number + 1)


async def main(port):
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", port, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1])))
