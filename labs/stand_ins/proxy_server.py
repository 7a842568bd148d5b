"""An office's proxy on a loopback port. It speaks HTTP and SOCKS5, and reaches only the names that it is given."""

import base64
import select
import socket
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Self
from urllib.parse import urlsplit

_SOCKS5 = b"\x05"
_NO_PASSWORD, _PASSWORD, _NO_METHOD = b"\x00", b"\x02", b"\xff"
_DONE, _UNREACHABLE = b"\x00", b"\x04"


class ProxyServer:
    """`names` maps a host name to a loopback port. With a `login`, as `user:password`, it asks for that."""

    def __init__(self, names: dict[str, int], login: str | None = None) -> None:
        self.names, self.login = names, login
        self.asked: list[str] = []  # the hosts that clients wanted
        self._server = ThreadingTCPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"proxy": self}))
        self._server.daemon_threads = True
        self.address = f"127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def connect(self, host: str) -> socket.socket | None:
        self.asked.append(host)
        return socket.create_connection(("127.0.0.1", self.names[host])) if host in self.names else None


class _Handler(StreamRequestHandler):
    proxy: ProxyServer
    rbufsize = 0  # what follows the handshake belongs to the server

    def handle(self) -> None:
        with suppress(OSError):
            server = self._socks() if self.connection.recv(1, socket.MSG_PEEK) == _SOCKS5 else self._http()
            if server:
                with server:
                    self._pass_bytes(server)

    def _http(self) -> socket.socket | None:
        method, target, version = self.rfile.readline().decode().split()
        lines = list(iter(lambda: self.rfile.readline().decode().rstrip(), ""))
        login = f"proxy-authorization: basic {base64.b64encode((self.proxy.login or '').encode()).decode()}"
        if self.proxy.login and login.lower() not in map(str.lower, lines):
            self._answer("407 Proxy Authentication Required")
            return None
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        server = self.proxy.connect(str(url.hostname))
        if not server:
            self._answer("503 Unknown Host")
        elif method == "CONNECT":
            self._answer("200 Connected")
        else:
            headers = [line for line in lines if not line.lower().startswith("proxy-")]
            path = url._replace(scheme="", netloc="").geturl() or "/"
            server.sendall("\r\n".join([f"{method} {path} {version}", *headers, "", ""]).encode())
        return server

    def _answer(self, status: str) -> None:
        self.wfile.write(f"HTTP/1.0 {status}\r\n\r\n".encode())

    def _socks(self) -> socket.socket | None:
        self.rfile.read(1)
        method = _PASSWORD if self.proxy.login else _NO_PASSWORD
        is_offered = method in self._counted()
        self.wfile.write(_SOCKS5 + (method if is_offered else _NO_METHOD))
        if not is_offered or (self.proxy.login and not self._logs_in()):
            return None
        is_name = self.rfile.read(4)[3] == 3
        host = self._counted().decode() if is_name else socket.inet_ntoa(self.rfile.read(4))
        self.rfile.read(2)  # the port
        server = self.proxy.connect(host)
        self.wfile.write(_SOCKS5 + (_DONE if server else _UNREACHABLE) + b"\x00\x01" + bytes(6))
        return server

    def _logs_in(self) -> bool:
        self.rfile.read(1)
        is_right = f"{self._counted().decode()}:{self._counted().decode()}" == self.proxy.login
        self.wfile.write(b"\x01" + (_DONE if is_right else b"\x01"))
        return is_right

    def _counted(self) -> bytes:
        """A field that starts with its length."""
        return self.rfile.read(self.rfile.read(1)[0])

    def _pass_bytes(self, server: socket.socket) -> None:
        other = {self.connection: server, server: self.connection}
        while True:
            for end in select.select(list(other), [], [])[0]:
                data = end.recv(65536)
                if not data:
                    return
                other[end].sendall(data)
