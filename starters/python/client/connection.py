"""One connection to a server: its address, TLS, and the ping that finds it dead."""

from __future__ import annotations

import argparse
import contextlib
import ipaddress
import re
import socket
import ssl

from .flags import UsageError
from .messages import FatalError, Json, LostError, decode, encode

DEFAULT_PORT = 7878
WEB_PORTS = {"http": 80, "https": 443}
LONGEST_LINE = 1 << 20
# After this many quiet seconds we send a ping, and after as many again the connection is dead.
PATIENCE = 5.0


class Connection:
    """One socket, as messages."""

    def __init__(self, host: str, port: int, tls: ssl.SSLContext | None) -> None:
        self.unread = b""
        try:
            self.socket = socket.create_connection((host, port), PATIENCE)
            # Else a small message may be held back, on our clock, to be sent with the next.
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            is_local = ipaddress.ip_address(self.socket.getpeername()[0]).is_loopback
            # Whether what we send crosses a network unencrypted.
            self.is_exposed = not tls and not is_local
            if tls:
                self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        except ssl.SSLCertVerificationError as error:
            raise FatalError(
                f"the certificate of {host} is refused: {error.verify_message.rstrip('.')}; "
                "check the address, or give your class's CA certificate with --ca FILE"
            ) from error
        except (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError) as error:
            raise LostError("it closed the connection") from error
        except ssl.SSLError as error:
            raise FatalError(
                f"port {port} of {host} does not seem to speak TLS ({error.reason}); "
                "try it without tls://, or with http://"
            ) from error
        except (OSError, UnicodeError) as error:
            raise LostError(str(error)) from error

    def upgrade(self, server: str) -> None:
        """On the web port, one request turns the connection into that of an agent."""
        scheme, _, rest = server.partition("://")
        if scheme not in WEB_PORTS:
            return
        headers = f"Host: {rest.split('/')[0]}\r\nConnection: upgrade\r\nUpgrade: turnstone"
        with contextlib.suppress(OSError):
            self.socket.sendall(f"GET /agent HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        status = self.read_line().strip()
        if b" 101" not in status:
            raise LostError(f"it answered {status[:80]!r}; check the address")
        while self.read_line().strip():
            pass

    def send(self, message: Json) -> None:
        # `receive` will report the failure, after any last words that explain it.
        with contextlib.suppress(OSError):
            self.socket.sendall(encode(message))

    def receive(self) -> Json:
        return decode(self.read_line())

    def read_line(self) -> bytes:
        while b"\n" not in self.unread:
            if len(self.unread) > LONGEST_LINE:
                raise FatalError("this is not a Turnstone message: a line of over 1 MiB")
            self.unread += self.read_more()
        line, _, self.unread = self.unread.partition(b"\n")
        return line

    def read_more(self) -> bytes:
        try:
            try:
                chunk = self.socket.recv(65536)
            except socket.timeout:
                self.send({"type": "ping"})
                chunk = self.socket.recv(65536)
        except OSError as error:
            raise LostError(str(error)) from error
        if not chunk:
            raise LostError("it closed the connection")
        return chunk


def split_address(server: str) -> tuple[str, int]:
    if server.startswith(("ws://", "wss://")):
        raise UsageError(
            "this starter has no WebSocket, but `turnstone connect` can connect it: "
            f'turnstone connect "python3 agent.py" --server {server}'
        )
    form = r"(?:(tcp|tls|https?)://)?(?:\[(.+)\]|([^:/]+))(?::([0-9]{1,5}))?(?:/.*)?"
    parts = re.fullmatch(form, server)
    if not parts or int(parts[4] or 0) > 65535:
        raise UsageError(f"--server is a web address, HOST, HOST:PORT or [IPV6]:PORT, not {server}")
    return parts[2] or parts[3], int(parts[4] or WEB_PORTS.get(parts[1], DEFAULT_PORT))


def tls_context(flags: argparse.Namespace) -> ssl.SSLContext | None:
    if not flags.server.startswith(("tls://", "https://")):
        if flags.ca:
            raise UsageError("--ca needs a server that starts with tls:// or https://")
        return None
    try:
        context = ssl.create_default_context(cafile=flags.ca)
    except OSError as error:
        raise UsageError(f"--ca {flags.ca} is not a readable PEM certificate: {error}") from error
    if flags.ca:
        # From Python 3.13 on, this would refuse most home-made authorities over their extensions.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
