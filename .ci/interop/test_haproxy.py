"""Behind HAProxy, the server sees the client's own address."""

import socket
import ssl

from programs import ECHO, UNKNOWN, Case, Program, Server, frame

CONFIG = """
defaults
    mode tcp
    timeout connect 30s
    timeout client 30s
    timeout server 30s
listen game
    bind fd@{fd}
    option httpchk GET /health
    option log-health-checks
    server one 127.0.0.1:{port} {option} check port {health_port}
"""


class HaProxy(Case):
    def check(self, scheme: str, option: str) -> None:
        server = Server(self, scheme, "--proxy-protocol", "--metrics", "127.0.0.1:0")
        health_port = server.logged("/health")["address"].rsplit(":", 1)[1]
        front = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        fd, config = front.fileno(), self.folder / "haproxy.cfg"
        config.write_text(
            CONFIG.format(fd=fd, port=server.port, option=option, health_port=health_port)
        )
        haproxy = Program(self, ["haproxy", "-db", "-f", str(config)], (fd,))
        verdict = next(line for line in haproxy.stderr if b"Health check" in line)
        self.assertIn(b"succeeded", verdict)

        peer = self.connect(front.getsockname()[1])
        address = "{}:{}".format(*peer.getsockname())
        if scheme == "tls":
            tls = ssl.create_default_context(cafile=self.certificate)
            peer = self.enterContext(tls.wrap_socket(peer, server_hostname="localhost"))
        peer.sendall(frame(UNKNOWN, b""))
        self.assert_echoes(peer, frame(ECHO, b"through the balancer"))
        self.assertEqual(server.logged("unknown id")["peer"], address)

    def test_version_1(self) -> None:
        self.check("tcp", "send-proxy")

    def test_version_2(self) -> None:
        self.check("tcp", "send-proxy-v2")

    def test_version_1_before_tls(self) -> None:
        self.check("tls", "send-proxy")

    def test_version_2_with_a_checksum_before_tls(self) -> None:
        self.check("tls", "send-proxy-v2 proxy-v2-options crc32c")
