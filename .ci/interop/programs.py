"""Runs the server and the programs that it must work with, all on loopback."""

import json
import os
import socket
import struct
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

PATIENCE = 30.0
ECHO, JOIN, TO_ROOM, UNKNOWN = 1, 2, 3, 99


def frame(message_id: int, body: bytes) -> bytes:
    """A frame of the id32-len32 wire."""
    return struct.pack("<ii", message_id, len(body)) + body


class Program:
    """A process with piped streams, which ends with the test."""

    def __init__(self, case: unittest.TestCase, args: list[str], fds: tuple[int, ...] = ()) -> None:
        pipe = subprocess.PIPE
        process = subprocess.Popen(args, stdin=pipe, stdout=pipe, stderr=pipe, pass_fds=fds)
        case.enterContext(process)
        case.addCleanup(process.kill)
        assert process.stdin and process.stdout and process.stderr
        self.stdin: IO[bytes] = process.stdin
        self.stdout: IO[bytes] = process.stdout
        self.stderr: IO[bytes] = process.stderr


class Server(Program):
    """`framewire serve` with one listener."""

    def __init__(self, case: "Case", scheme: str, *flags: str, wire: str = "id32-len32") -> None:
        args = [os.environ["FRAMEWIRE"], "serve", "--wire", wire, "--log-json", "--log", "debug"]
        args += ["--cert", case.certificate, "--key", case.key]
        super().__init__(case, [*args, "--listen", f"{scheme}://127.0.0.1:0", *flags])
        self.port = int(self.stdout.readline().rsplit(b":", 1)[1])

    def logged(self, words: str) -> dict[str, Any]:
        """Waits for the next log entry whose message has `words` in it."""
        entries: Iterator[dict[str, Any]] = map(json.loads, self.stderr)
        return next(entry for entry in entries if words in entry["message"])


class Case(unittest.TestCase):
    """A test with a folder, and a certificate as OpenSSL makes one."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.certificate, self.key = str(self.folder / "cert.pem"), str(self.folder / "key.pem")
        args = [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=localhost",
        ]
        args += ["-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
        args += ["-out", self.certificate, "-keyout", self.key]
        subprocess.run(args, check=True, capture_output=True)

    def connect(self, port: int) -> socket.socket:
        return self.enterContext(socket.create_connection(("127.0.0.1", port), PATIENCE))

    def assert_echoes(self, peer: socket.socket, message: bytes) -> None:
        peer.sendall(message)
        with peer.makefile("rb") as answers:
            self.assertEqual(answers.read(len(message)), message)
