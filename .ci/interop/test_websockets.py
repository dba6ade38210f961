"""Python's `websockets` exchanges messages with the server."""

import asyncio
import os
import ssl

from programs import ECHO, PATIENCE, Case, Server, frame
from websockets.client import WebSocketClientProtocol, connect
from websockets.exceptions import InvalidStatusCode
from websockets.typing import Origin


async def read(peer: WebSocketClientProtocol, length: int) -> bytes:
    stream = b""
    while len(stream) < length:
        message = await peer.recv()
        assert isinstance(message, bytes), "the server sent text"
        stream += message
    return stream


class WebSockets(Case):
    async def converse(self, url: str, tls: ssl.SSLContext | None = None) -> None:
        async with asyncio.timeout(PATIENCE), connect(url, ssl=tls) as peer:
            for message in [frame(ECHO, b"hello"), frame(ECHO, os.urandom(1 << 20))]:
                await peer.send(message)
                self.assertTrue(await read(peer, len(message)) == message)
                await peer.send([message[:3], message[3:9], message[9:]])
                self.assertTrue(await read(peer, len(message)) == message)
            await (await peer.ping(b"still there?"))
        self.assertEqual(peer.close_code, 1000)

    def test_ws(self) -> None:
        asyncio.run(self.converse(f"ws://127.0.0.1:{Server(self, 'ws').port}/game"))

    def test_wss(self) -> None:
        tls = ssl.create_default_context(cafile=self.certificate)
        asyncio.run(self.converse(f"wss://127.0.0.1:{Server(self, 'wss').port}", tls))

    def test_the_native_wire_as_its_page_describes_it(self) -> None:
        preface, hello, ack = "f74657f701", "2005 808040 00 00", "1001 00"
        message = bytes.fromhex("0103 01") + b"hi"

        async def converse(url: str) -> None:
            async with asyncio.timeout(PATIENCE), connect(url) as peer:
                await peer.send(bytes.fromhex(preface + hello))
                self.assertEqual((await read(peer, 6))[:6].hex(), preface + "21")
                await peer.send(bytes.fromhex(ack) + message)
                self.assertIn(message, await read(peer, len(message)))

        asyncio.run(converse(f"ws://127.0.0.1:{Server(self, 'ws', wire='native').port}"))

    def test_only_a_listed_origin_is_let_in(self) -> None:
        url = f"ws://127.0.0.1:{Server(self, 'ws', '--origin', 'https://game.example').port}"

        async def visit(origin: str) -> None:
            async with connect(url, origin=Origin(origin)):
                pass

        asyncio.run(visit("https://game.example"))
        with self.assertRaisesRegex(InvalidStatusCode, "403"):
            asyncio.run(visit("https://other.example"))
