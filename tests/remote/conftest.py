"""Real registries and git remotes on this machine."""

import base64
import json
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest

from tests.indexes import serving
from tests.support import commit, git, need, write


def call(*words, **options):
    return subprocess.run([need(words[0]), *map(str, words[1:])], check=True, capture_output=True, **options).stdout


@contextmanager
def registry(folder, name, settings=""):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    text = (
        f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {folder}/data}}}}\nhttp: "
        f"{{addr: '127.0.0.1:{address[1]}'}}\n"
    )
    write(folder, {name: text + settings})
    with subprocess.Popen(
        [need("docker-registry"), "serve", folder / name], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            for _ in range(500):
                with socket.socket() as client:
                    if client.connect_ex(address) == 0:
                        break
                time.sleep(0.02)
            yield f"127.0.0.1:{address[1]}"
        finally:
            process.kill()


def token_endpoint(folder):
    """Signs what the real registry checks. Anyone may pull `public/...`, and only `me` the rest."""
    certificate = base64.b64encode(call("openssl", "x509", "-in", folder / "cert.pem", "-outform", "DER")).decode()

    def encoded(part):
        return base64.urlsafe_b64encode(part if isinstance(part, bytes) else json.dumps(part).encode()).rstrip(b"=")

    def answer(request):
        asked = request.path + request.rfile.read(int(request.headers.get("Content-Length", 0))).decode()
        name = asked.replace("%2F", "/").partition("repository%3A")[2].partition("%3A")[0]
        is_known = request.headers.get("Authorization") == "Basic bWU6aHVudGVyMg==" or "refresh_token=hunter2" in asked
        if not is_known and not name.startswith("public/"):
            return 401, {}, b"{}"
        access = [{"type": "repository", "name": name, "actions": ["pull"]}]
        claims = {"iss": "test", "aud": "reg", "exp": int(time.time()) + 600, "nbf": 0, "access": access}
        signed = encoded({"typ": "JWT", "alg": "RS256", "x5c": [certificate]}) + b"." + encoded(claims)
        signature = call("openssl", "dgst", "-sha256", "-sign", folder / "key.pem", input=signed)
        return 200, {}, json.dumps({"token": (signed + b"." + encoded(signature)).decode()}).encode()

    return answer


@pytest.fixture(scope="session")
def registries(tmp_path_factory):
    """Three fronts for one store: open, Basic and Bearer."""
    folder = tmp_path_factory.mktemp("registry")
    call("htpasswd", "-Bbc", folder / "users", "me", "hunter2")
    call(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-keyout",
        "key.pem",
        "-out",
        "cert.pem",
        "-subj",
        "/CN=test",
        cwd=folder,
    )
    with ExitStack() as stack:
        realm = stack.enter_context(serving(token_endpoint(folder))).url
        token = {"realm": f"{realm}/token", "service": "reg", "issuer": "test", "rootcertbundle": f"{folder}/cert.pem"}
        bearer = f"auth: {json.dumps({'token': token})}"
        basic = f"auth: {{htpasswd: {{realm: test, path: {folder}/users}}}}"
        yield {
            name: stack.enter_context(registry(folder, name, text))
            for name, text in (("open", ""), ("basic", basic), ("bearer", bearer))
        }


@pytest.fixture(scope="session")
def push(registries, tmp_path_factory):
    """Pushes a two-platform image, and gives its digest as crane sees it."""
    folder = tmp_path_factory.mktemp("layers")

    def push(reference, *, is_oci=True):
        target = f"{registries['open']}/{reference}"
        call("tar", "cf", "layer.tar", "file", cwd=write(folder, {"file": reference}))
        parts = [f"{target}-{arch}" for arch in ("amd64", "arm64")]
        for part in parts:
            call("crane", "append", *["--oci-empty-base"] * is_oci, "-f", folder / "layer.tar", "-t", part)
            call("crane", "mutate", "--set-platform", "linux/" + part.rpartition("-")[2], part)
        call(
            "crane",
            "index",
            "append",
            *["--docker-empty-base"] * (not is_oci),
            "-m",
            parts[0],
            "-m",
            parts[1],
            "-t",
            target,
        )
        return call("crane", "digest", target).decode().strip()

    return push


@pytest.fixture(autouse=True)
def _only_this_machine(tmp_path, monkeypatch):
    """Every name that a test uses leads to something that the test set up."""
    real = socket.getaddrinfo

    def resolve(host, *rest, **options):
        if host not in ("127.0.0.1", "localhost"):
            raise socket.gaierror
        return real(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    settings = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{tmp_path.as_uri()}/hosts/.insteadOf",
        "GIT_CONFIG_VALUE_0": "https://",
    }
    settings |= {
        "GIT_ALLOW_PROTOCOL": "file",
        "XDG_CACHE_HOME": tmp_path / "cache",
        "DOCKER_CONFIG": tmp_path / "docker",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    for name in (
        "https_proxy",
        "HTTPS_PROXY",
        "http_proxy",
        "HTTP_PROXY",
        "ALL_PROXY",
        "REGISTRY_AUTH_FILE",
        "XDG_RUNTIME_DIR",
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def remote(tmp_path):
    """Makes a repository with annotated tags on one commit and a later `main`, and gives that commit."""

    def make(address, *tags):
        root = commit(tmp_path / "hosts" / address, {"name": address})
        for tag in tags:
            git(root, "tag", "-a", tag, "-m", tag)
        tagged = git(root, "rev-parse", "HEAD")
        commit(root, message="Later")
        return tagged

    return make
