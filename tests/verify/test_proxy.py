import socket
import ssl
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from auditor.verify import proxy as module
from auditor.verify.proxy import Proxy
from tests.indexes import serving
from tests.support import need


@contextmanager
def proxy(name, *allowed):
    found, listener = Proxy(name, allowed), socket.create_server(("127.0.0.1", 0))
    found.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with found.serving(listener):
        yield found


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("has_upstream", [False, True])
def test_requests_and_tunnels_pass_directly_and_through_an_upstream_proxy(tmp_path, monkeypatch, scheme, has_upstream):
    words = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([need("openssl"), *words.split()], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")

    def echo(request):
        return 200, {}, request.rfile.read(int(request.headers["Content-Length"]))

    with (
        serving(echo, context if scheme == "https" else None) as server,
        proxy("near", server.address) as near,
        proxy("far", server.address) as far,
    ):
        # Both proxies are in this process, and only the first has an upstream.
        settings = iter([{scheme: far.url}] * has_upstream)
        monkeypatch.setattr(module, "getproxies", lambda: next(settings, {}))
        monkeypatch.setattr(module, "proxy_bypass", lambda host: False)
        trusted = ssl.create_default_context(cafile=tmp_path / "cert")
        answer = httpx.post(f"{scheme}://{server.address}/a?b", content=b"x" * 200_000, proxy=near.url, verify=trusted)
    assert (answer.content, server.asked) == (b"x" * 200_000, ["/a?b"])
    assert near.decisions + far.decisions == [
        (name, server.address, True) for name in ("near", "far")[: 1 + has_upstream]
    ]
