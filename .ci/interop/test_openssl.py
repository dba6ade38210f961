"""`openssl s_client` exchanges messages with the server."""

import os
import subprocess

from programs import ECHO, PATIENCE, Case, Program, Server, frame


class OpenSsl(Case):
    def s_client(self, server: Server, version: str) -> list[str]:
        args = ["openssl", "s_client", version, "-brief", "-nocommands", "-verify_return_error"]
        return [*args, "-CAfile", self.certificate, "-connect", f"127.0.0.1:{server.port}"]

    def test_tls_1_2_and_1_3_carry_messages(self) -> None:
        server = Server(self, "tls")
        for flag, name in [("-tls1_2", b"TLSv1.2"), ("-tls1_3", b"TLSv1.3")]:
            client = Program(self, self.s_client(server, flag))
            for message in [frame(ECHO, b"hello"), frame(ECHO, os.urandom(1 << 20))]:
                client.stdin.write(message)
                client.stdin.flush()
                self.assertTrue(client.stdout.read(len(message)) == message)
            client.stdin.close()
            self.assertIn(b"Protocol version: " + name, client.stderr.read())
            self.assertEqual(server.logged("closed")["reason"].split(":")[0], "closed")

    def test_the_group_that_a_browser_opens_with_is_taken(self) -> None:
        server = Server(self, "tls")
        for flag in ["-tls1_2", "-tls1_3"]:
            args = [*self.s_client(server, flag), "-groups", "X25519:P-256:P-384"]
            outcome = subprocess.run(
                args, input=b"", capture_output=True, timeout=PATIENCE, check=True
            )
            self.assertIn(b"Temp Key: X25519", outcome.stderr)

    def test_tls_1_1_is_refused(self) -> None:
        server = Server(self, "tls")
        args = [*self.s_client(server, "-tls1_1"), "-cipher", "DEFAULT@SECLEVEL=0"]
        outcome = subprocess.run(
            args, input=b"", capture_output=True, timeout=PATIENCE, check=False
        )
        self.assertNotEqual(outcome.returncode, 0)
        self.assertIn("TLS: peer is incompatible", server.logged("closed")["reason"])
