"""`promtool check metrics` accepts the metrics."""

import http.client
import subprocess
from contextlib import closing

from programs import ECHO, JOIN, PATIENCE, TO_ROOM, Case, Server, frame


class Promtool(Case):
    def scrape(self, address: str) -> bytes:
        with closing(http.client.HTTPConnection(address, timeout=PATIENCE)) as connection:
            connection.request("GET", "/metrics")
            text = connection.getresponse().read()
        args = ["promtool", "check", "metrics"]
        verdict = subprocess.run(args, input=text, capture_output=True, check=False)
        self.assertEqual((verdict.returncode, verdict.stdout + verdict.stderr), (0, b""))
        return text

    def test_a_new_server_and_a_used_one(self) -> None:
        server = Server(self, "tcp", "--metrics", "127.0.0.1:0")
        address = server.logged("/metrics")["address"]
        self.assertIn(b"\nframewire_sessions 0\n", self.scrape(address))

        peer = self.connect(server.port)
        for message_id in [JOIN, TO_ROOM] + [ECHO] * 100:
            self.assert_echoes(peer, frame(message_id, b"room"))
        peer.sendall(b"\xff" * 8)
        self.assertEqual(peer.recv(1), b"")
        text = self.scrape(address)
        self.assertIn(b'\nframewire_received_messages_total{id="1"} 100\n', text)
        self.assertIn(b'\nframewire_closes_total{reason="violation"} 1\n', text)
