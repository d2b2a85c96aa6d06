"""The only way out of the sandbox. It records each decision."""

import base64
import select
import socket
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from auditor.remote.web import Address, RemoteError, addresses_of

_TIMEOUT_SECONDS = 60
_LONGEST_HEAD = 65536
_PORTS = {"http": 80, "https": 443, "ssh": 22}


class Decision(NamedTuple):
    phase: str
    destination: str
    allowed: bool


def destination_of(url: str) -> str:
    """`host:port`, or nothing for an address of another kind."""
    with suppress(ValueError):
        parts = urlsplit(url)
        port = parts.port or _PORTS.get(parts.scheme.rpartition("+")[2])
        return f"{parts.hostname}:{port}" if parts.hostname and port else ""
    return ""


class Proxy:
    def __init__(self, phase: str, allowed: Collection[str]) -> None:
        self._phase, self._allowed = phase, allowed
        self.decisions: list[Decision] = []
        self.unreached: list[str] = []
        """Destinations that were allowed, and did not answer."""
        self._addresses: dict[str, list[Address]] = {}
        self._resolving = threading.Lock()

    def _resolve(self, host: str) -> list[Address]:
        """Installers open hundreds of connections at once, and a resolver drops some of so many questions."""
        with self._resolving:
            if not self._addresses.get(host):
                self._addresses[host] = addresses_of(host)
            return self._addresses[host]

    @contextmanager
    def serving(self, listener: socket.socket) -> Iterator[None]:
        def accept() -> None:
            with suppress(OSError):
                while True:
                    threading.Thread(target=self._serve, args=(listener.accept()[0],), daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()
        with listener:
            try:
                yield
            finally:
                with suppress(OSError):
                    listener.shutdown(socket.SHUT_RDWR)

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError, ValueError):
            client.settimeout(_TIMEOUT_SECONDS)
            (first, *headers), rest = _read_head(client)
            method, target, _ = first.split(" ")
            url = f"https://{target}" if method == "CONNECT" else target
            destination = destination_of(url)
            self.decisions.append(
                Decision(self._phase, destination or "an unknown address", destination in self._allowed)
            )
            if destination not in self._allowed:
                client.sendall(_answer("403 Refused by repro-audit"))
                return
            upstream = _upstream(urlsplit(url))
            try:
                server = _connect(upstream.geturl() if upstream else url, self._resolve)
            except (OSError, RemoteError):
                self.unreached.append(destination)
                client.sendall(_answer("502 The destination could not be reached"))
                return
            with server:
                if method == "CONNECT":
                    _tunnel(client, server, destination, upstream, rest)
                else:
                    _forward(client, server, method, urlsplit(url), upstream, headers, rest)


def _answer(status: str) -> bytes:
    return _head([f"HTTP/1.1 {status}", "Content-Length: 0", "Connection: close"])


def _head(lines: list[str]) -> bytes:
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def _read_head(peer: socket.socket) -> tuple[list[str], bytes]:
    data = b""
    while b"\r\n\r\n" not in data:
        if not (chunk := peer.recv(4096)) or len(data) > _LONGEST_HEAD:
            raise ValueError("no whole head")
        data += chunk
    head, _, rest = data.partition(b"\r\n\r\n")
    return head.decode("latin-1").replace("\r", "").split("\n"), rest


def _upstream(url: SplitResult) -> SplitResult | None:
    """The user's own proxy."""
    address = None if proxy_bypass(url.netloc) else getproxies().get(url.scheme)
    if not address:
        return None
    return urlsplit(address if "://" in address else "http://" + address)


def _login(upstream: SplitResult | None) -> list[str]:
    if not (upstream and upstream.username):
        return []
    pair = unquote(f"{upstream.username}:{upstream.password or ''}")
    return [f"Proxy-Authorization: Basic {base64.b64encode(pair.encode()).decode()}"]


def _connect(url: str, resolve: Callable[[str], list[Address]]) -> socket.socket:
    host, _, port = destination_of(url).rpartition(":")
    for address in sorted(resolve(host), key=lambda each: each.version):
        with suppress(OSError):
            return socket.create_connection((str(address), int(port)), _TIMEOUT_SECONDS)
    raise OSError


def _tunnel(
    client: socket.socket, server: socket.socket, destination: str, upstream: SplitResult | None, rest: bytes
) -> None:
    if upstream:
        server.sendall(_head([f"CONNECT {destination} HTTP/1.1", f"Host: {destination}", *_login(upstream)]))
        (status, *_), early = _read_head(server)
        if status.split(" ")[1:2] != ["200"]:
            client.sendall(_answer("502 The upstream proxy refused"))
            return
    client.sendall(_head(["HTTP/1.1 200 Connected"]) + (early if upstream else b""))
    server.sendall(rest)
    while ready := select.select([client, server], [], [], 10 * _TIMEOUT_SECONDS)[0]:
        for peer in ready:
            if not (chunk := peer.recv(65536)):
                return
            (server if peer is client else client).sendall(chunk)


def _forward(
    client: socket.socket,
    server: socket.socket,
    method: str,
    url: SplitResult,
    upstream: SplitResult | None,
    headers: list[str],
    body: bytes,
) -> None:
    """One request alone: a second on the same connection could name another destination."""
    given = {name.lower(): value.strip() for name, _, value in (each.partition(":") for each in headers)}
    if "transfer-encoding" in given:
        client.sendall(_answer("411 Length Required"))
        return
    host = url.netloc.rpartition("@")[2]
    target = (f"http://{host}" if upstream else "") + (url.path or "/") + (f"?{url.query}" if url.query else "")
    left = max(int(given.get("content-length", 0)), 0)
    own = [f"Host: {host}"]
    if left:
        own.append(f"Content-Length: {left}")
    own += _login(upstream)
    server.sendall(_head([f"{method} {target} HTTP/1.1", *own, *_closing(headers, "host:", "content-length:")]))
    while left and (body := body or client.recv(65536)):
        server.sendall(body[:left])
        left, body = max(left - len(body), 0), b""
    lines, chunk = _read_head(server)
    client.sendall(_head(_closing(lines)) + chunk)
    while chunk := server.recv(65536):
        client.sendall(chunk)


def _closing(lines: list[str], *others: str) -> list[str]:
    dropped = ("connection:", "keep-alive:", "proxy-", "expect:", *others)
    return [*(line for line in lines if not line.lower().startswith(dropped)), "Connection: close"]
