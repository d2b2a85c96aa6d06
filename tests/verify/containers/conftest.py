"""Real rootless Podman with a store of its own, and its bases in a registry on loopback."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.remote.conftest import call, registry
from tests.support import lacking, need, write

NOBODY = 65534
_PARTS_OF_PYTHON = """
import sys, os
import encodings.ascii, glob, json, locale, pkgutil, platform, shutil, runpy, unittest, unittest.main
files = [getattr(each, "__file__", "") for each in list(sys.modules.values())]
print(json.dumps([os.path.realpath(sys.executable), os.path.dirname(unittest.__file__), *filter(None, files)]))
"""


@dataclass
class Podman:
    folder: Path
    registry: str

    def __call__(self, *words, **options):
        return call(self.folder / "bin/podman", *words, cwd="/", **options).decode()

    @property
    def base(self):
        return f"{self.registry}/busybox:1"

    @property
    def python(self):
        return f"{self.registry}/python:3"

    def holdings(self):
        images = self("images", "--all", "--no-trunc", "--format", "{{.Repository}}:{{.Tag}} {{.ID}}")
        return sorted(images.splitlines()), self("ps", "--all", "--external", "--quiet"), self("volume", "ls", "-q")


def _busybox(archive):
    program = need("busybox")
    if b"=>" in subprocess.run(["ldd", program], capture_output=True).stdout:
        lacking("busybox is not the static one")
    archive.add(program, "bin/busybox")
    for name in set(call(program, "--list").decode().split()) - {"busybox"}:
        link = tarfile.TarInfo(f"bin/{name}")
        link.type, link.linkname = tarfile.SYMTYPE, "busybox"
        archive.addfile(link)
    folder = tarfile.TarInfo("tmp")
    folder.type, folder.mode = tarfile.DIRTYPE, 0o1777
    archive.addfile(folder)


def _python(archive):
    """Enough of this Python to run unittest, and no pytest. It is `python3` alone, as on Debian."""
    program, package, *modules = json.loads(call(sys._base_executable, "-I", "-S", "-c", _PARTS_OF_PYTHON))
    binaries = [program, *(each for each in modules if each.endswith(".so"))]
    libraries = re.findall(r"(/\S+) \(0x", call("ldd", *binaries).decode())
    archive.dereference = True
    for file in {program, *modules, *libraries, *map(str, Path(package).glob("*.py"))}:
        archive.add(file, file.lstrip("/"), filter=lambda each: each.replace(uid=0, gid=0, deep=False))
    link = tarfile.TarInfo("bin/python3")
    link.type, link.linkname = tarfile.SYMTYPE, program
    archive.addfile(link)


def _configure(folder, address):
    """What lets Podman run without cgroups, overlays or a network of its own. The product passes none of it."""
    engine = 'runtime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n'
    settings = {
        "containers.conf": f'[containers]\nnetns = "host"\n[engine]\n{engine}image_copy_tmp_dir = "{folder}/run"\n',
        "storage.conf": '[storage]\ndriver = "vfs"\n',
        "registries.conf": f'[[registry]]\nlocation = "{address}"\ninsecure = true\n',
    }
    write(folder / "home/.config/containers", settings)
    (folder / "run").mkdir(mode=0o700)
    (folder / "tmp").mkdir()
    lines = ["#!/bin/sh", f"export HOME={folder}/home XDG_RUNTIME_DIR={folder}/run TMPDIR={folder}/run"]
    lines.append("unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME CONTAINER_HOST DOCKER_CONFIG")
    # Podman would start a session bus, which outlives it.
    lines.append(f"export DBUS_SESSION_BUS_ADDRESS=unix:path={folder}/run/no-bus")
    rootless = ""
    if os.geteuid() == 0:
        # The engine is then another user than the product, and must be let into its temporary folders.
        lines.append(f"find {folder}/tmp -maxdepth 3 -type d -perm 700 -exec chmod 755 {{}} +")
        rootless = f"{need('setpriv')} --reuid {NOBODY} --regid {NOBODY} --clear-groups "
        call("chown", "-R", f"{NOBODY}:{NOBODY}", folder / "home", folder / "run")
    write(folder, {"bin/podman": "\n".join([*lines, f'exec {rootless}{need("podman")} "$@"\n'])})
    (folder / "bin/podman").chmod(0o755)


@pytest.fixture(scope="session")
def _podman(tmp_path_factory):
    need("runc")
    store = tmp_path_factory.mktemp("bases")
    # Not among pytest's folders, which are closed to other users and too deep for a socket's name.
    with tempfile.TemporaryDirectory(prefix="podman-", dir="/tmp") as name, registry(store, "open") as address:
        folder = Path(name)
        folder.chmod(0o755)
        _configure(folder, address)
        podman = Podman(folder, address)
        for reference, parts in ((podman.base, [_busybox]), (podman.python, [_busybox, _python])):
            with tarfile.open(store / "layer.tar", "w") as archive:
                for add in parts:
                    add(archive)
            call("crane", "append", "--oci-empty-base", "-f", store / "layer.tar", "-t", reference)
            call("crane", "mutate", "--set-platform", "linux/" + _architecture(), "--env", "PATH=/bin", reference)
        try:
            podman("info")
            yield podman
        except subprocess.CalledProcessError as error:
            lacking(f"rootless Podman does not work here: {error.stderr.decode()}")
        finally:
            for file in (folder / "run").rglob("pause.pid"):
                with suppress(OSError, ValueError):
                    os.kill(int(file.read_text()), signal.SIGKILL)


def _architecture():
    return {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]


@pytest.fixture
def podman(_podman, monkeypatch):
    """Afterwards it must hold what it held before, and the temporary folder must be empty."""
    scratch = _podman.folder / "tmp"
    monkeypatch.setenv("PATH", f"{_podman.folder}/bin{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    yield _podman
    left, files = _podman.holdings(), list(scratch.iterdir())
    if left != ([], "", ""):
        _podman("rmi", "--all", "--force")
    for each in files:
        shutil.rmtree(each, ignore_errors=True)
    assert (left, files) == (([], "", ""), [])
