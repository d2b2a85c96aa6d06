import os

import pytest
from msgspec.structs import replace

from auditor.ecosystems.replaying import ReplayStep, StepKind
from auditor.verify.runtimes import PATH, installed_runtimes
from tests.support import ROOT, lacking, need
from tests.verify.conftest import index as plain_index  # noqa: F401
from tests.verify.conftest import scratch  # noqa: F401

# The same pip as `venv` gives, only not compiled, which would take most of these tests' time.
QUICK_ENVIRONMENT = """
wheel=$(python -c 'import ensurepip; print(*ensurepip.__path__)')/_bundled
test -d "$wheel" || exec python -m venv "$VIRTUAL_ENV"
python -m venv --without-pip "$VIRTUAL_ENV" && cd "$VIRTUAL_ENV" &&
python -m zipfile -e "$wheel"/pip-*.whl lib/python*/site-packages &&
printf '#!/bin/sh\\nexec python -m pip "$@"\\n' > bin/pip && chmod +x bin/pip
"""


@pytest.fixture
def index(plain_index, monkeypatch):  # noqa: F811
    """It may be asked for the dates of releases too."""
    monkeypatch.setenv("REPRO_AUDIT_INDEX_HOSTS", plain_index.server.address)
    return plain_index


@pytest.fixture(scope="session")
def all_pythons():
    """One of each series, oldest first."""
    found = {each.numbers[:2]: each for each in installed_runtimes("python", ROOT / "tests") if each.numbers >= (3, 7)}
    return [found[series] for series in sorted(found)]


@pytest.fixture
def install_only(monkeypatch):
    """Each further runtime of the machine would add attempts, and change which one is blamed."""

    def only(runtimes):
        # One from conda or from our cache would be a last resort.
        runtimes = [replace(each, manager=PATH) for each in runtimes]
        for module in ("auditor.recover.project", "auditor.verify.runtime_choice"):
            monkeypatch.setattr(f"{module}.installed_runtimes", lambda *_, **__: runtimes[::-1])
        return runtimes

    return only


@pytest.fixture
def pypi(index, monkeypatch):
    """With upload times, and with the setuptools that every attempt installs."""
    need("uv")
    steps = [ReplayStep(StepKind.TOOL, QUICK_ENVIRONMENT, "the tests")]
    monkeypatch.setattr("auditor.verify.running.environment_steps", lambda python: steps)
    index.speaks_json = True
    return index.publish("setuptools", "41.0.0", day="2018-01-01")


@pytest.fixture
def python(all_pythons, install_only):
    return install_only(all_pythons[:1])[0]


@pytest.fixture
def two_pythons(all_pythons, install_only):
    if len(all_pythons) < 2:
        lacking("a second series of Python is not installed")
    return install_only([all_pythons[0], all_pythons[-1]])


@pytest.fixture
def node(install_only):
    need("npm")
    found = installed_runtimes("node", ROOT / "tests")
    return install_only([min(found, key=lambda each: each.program != os.path.realpath(need("node")))])[0]
