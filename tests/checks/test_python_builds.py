"""A Python project's own packaging on a fresh machine, and the near misses that must stay silent."""

import subprocess
from pathlib import Path

import pytest

from tests.support import commit, need, offline, report

RULES = ("failing-step", "missing-file", "machine-local-source")
SLIM = "FROM python:3.12-slim\nWORKDIR /app\n"
PIP = "COPY requirements.txt .\nRUN pip install -r requirements.txt\n"
SETUP = (
    "{}from setuptools import setup\nsetup(name='lantern', version='1', packages=['lantern'], install_requires=[{}])\n"
)
CODE = {"src/lantern/__init__.py": ""}
POETRY = "poetry.core.masonry.api"
SETUPTOOLS = "setuptools.build_meta"
README = 'readme = "README.md"\n'


def project(backend, more=""):
    head = f'[build-system]\nrequires = []\nbuild-backend = "{backend}"\n'
    return {"pyproject.toml": f'{head}[project]\nname = "lantern"\nversion = "1"\n{more}'}


def script(imports, init="", requires="'yaml-wick'"):
    return {"setup.py": SETUP.format(imports, requires), "lantern/__init__.py": init}


def staged(backend, step, copied="pyproject.toml"):
    dockerfile = f"{SLIM}COPY {copied} ./\nRUN {step}\nCOPY . .\n"
    return {**project(backend, README), **CODE, "README.md": "A lantern.\n", "Dockerfile": dockerfile}


def versioned_by_git():
    settings = '[project]\nname = "lantern"\ndynamic = ["version"]\n[tool.setuptools_scm]\n'
    return {"pyproject.toml": settings, **CODE, "Dockerfile": "FROM python:3.12\nCOPY . /app\nRUN pip install /app\n"}


def tiers(root, files):
    commit(root, files)
    return {each["tier"] for each in report(root)["findings"] if each["rule"] in RULES}


BUILDS = {
    "import through the package": (script("import lantern\n", "import yaml_wick\n"), "critical"),
    "import through a module": (
        script("from lantern.about import V\n", "from . import core\n")
        | {"lantern/about.py": "V = 1\n", "lantern/core.py": "import yaml_wick\n"},
        "critical",
    ),
    "direct import": (script("import yaml_wick\n"), "critical"),
    "guarded import": (script("try:\n    import yaml_wick\nexcept ImportError:\n    pass\n"), None),
    "import in a function": (script("import lantern\n", "def f():\n    import yaml_wick\n"), None),
    "two folders": (project(SETUPTOOLS) | {"lantern/__init__.py": "", "data/a.csv": ""}, "critical"),
    "two modules": (project(SETUPTOOLS) | {"a.py": "", "b.py": ""}, "critical"),
    "a folder and tests": (project(SETUPTOOLS) | {"lantern/__init__.py": "", "tests/a.py": ""}, None),
    "no such package": (project(SETUPTOOLS, '[tool.setuptools]\npackages = ["wick"]\n') | {"a.py": ""}, "critical"),
    "setuptools needs no readme": (project(SETUPTOOLS, README) | CODE, None),
    "uv without the module": (project("uv_build") | {"lantern/__init__.py": ""}, "critical"),
    "uv without the readme": (project("uv_build", README) | CODE, "critical"),
    "uv with the module": (project("uv_build") | CODE, None),
    "uv told where": (
        project("uv_build", '[tool.uv.build-backend]\nmodule-root = ""\n') | {"lantern/__init__.py": ""},
        None,
    ),
    "poetry without the module": (project(POETRY) | {"main.py": ""}, "high"),
    "poetry with the module": (project(POETRY) | CODE, None),
}


@pytest.mark.parametrize(("files", "tier"), BUILDS.values(), ids=BUILDS)
def test_the_backend_agrees(tmp_path, files, tier):
    assert tiers(tmp_path, files) == ({tier} if tier else set())
    if "uv_build" in files.get("pyproject.toml", ""):
        command = [need("uv"), "build", "--wheel", "--offline", "--no-cache"]
        settings = tmp_path / "pyproject.toml"
        settings.write_text(settings.read_text().replace("[]", '["uv_build"]'))
    else:
        # Poetry's own Python has both backends.
        python = Path(need("poetry")).with_name("python")
        command = [python, "-m", "build", "--wheel", "--no-isolation", "--skip-dependency-check"]
    built = subprocess.run([*offline(), *command], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (built.returncode != 0) == bool(tier), built.stderr


CASES = {
    "built without isolation": (script("import torch\n") | {"README.md": "pip install --no-build-isolation .\n"}, None),
    "installed first": (script("import numpy\n") | {"README.md": "pip install numpy\npip install .\n"}, "high"),
    "a build requirement": (
        script("import numpy\n") | {"pyproject.toml": '[build-system]\nrequires = ["numpy"]\n'},
        None,
    ),
    "hatch without the module": (project("hatchling.build") | {"main.py": ""}, "critical"),
    "hatch in a namespace": (project("hatchling.build") | {"acme/lantern/__init__.py": ""}, None),
    "only the list is installed": (project("hatchling.build") | {"requirements.txt": "six\n"}, None),
    "no package mode": (project(POETRY, "[tool.poetry]\npackage-mode = false\n"), None),
    "sync before the code": (staged("hatchling.build", "pip install uv && uv sync"), "critical"),
    "sync of dependencies": (staged("hatchling.build", "pip install uv && uv sync --no-install-project"), None),
    "pip after the code": (staged("hatchling.build", "pip install .", "."), None),
    "poetry 2 before the code": (staged(POETRY, "pip install poetry && poetry install"), "critical"),
    "poetry 1 before the code": (staged(POETRY, "pip install poetry==1.8.5 && poetry install"), None),
    "poetry without the root": (staged(POETRY, "pip install poetry && poetry install --no-root"), None),
    "a version from git": (versioned_by_git(), None),
    "git's folder ignored": (versioned_by_git() | {".dockerignore": ".git\n"}, "high"),
    "a list without -r": ({"requirements.txt": "six\n", "Dockerfile": SLIM + PIP.replace("-r ", "")}, "critical"),
    "conda's list": ({"requirements.txt": "# conda create --file <this file>\nsix=1.16.0=py_0\n"}, None),
    "the interpreter": ({"requirements.txt": "python==3.8\n"}, "critical"),
}


@pytest.mark.parametrize(("files", "tier"), CASES.values(), ids=CASES)
def test_case(tmp_path, files, tier):
    assert tiers(tmp_path, files) == ({tier} if tier else set())


@pytest.mark.parametrize(("line", "tier"), [("six=1.16.0", "critical"), ("six>=1.*", "high"), ("six==1.*", None)])
def test_pip_agrees_on_a_line(tmp_path, line, tier):
    assert tiers(tmp_path, {"requirements.txt": line + "\n"}) == ({tier} if tier else set())
    pip = Path(need("poetry")).with_name("pip")  # It is new enough, and the pip of the tests may not be.
    command = [*offline(), pip, "install", "--dry-run", "--no-index", "-r", "requirements.txt"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stderr
    assert ("Invalid requirement" in said) == bool(tier)


@pytest.mark.parametrize(("requires", "count"), [("'six'", 1), ("'PyYAML'", 0), ("*open('requirements.txt')", 0)])
def test_a_package_declares_what_it_imports(tmp_path, requires, count):
    commit(tmp_path, script("", "import yaml\n", requires) | {"requirements.txt": "PyYAML\n"})
    found = [each for each in report(tmp_path)["findings"] if each["rule"] == "undeclared-dependency"]
    assert [each["path"] for each in found] == ["lantern/__init__.py"] * count


@pytest.mark.parametrize(
    ("text", "tier"),
    [
        ("sphinx: {configuration: docs/conf.py}", "high"),
        ("build: {os: ubuntu-20.04}\nsphinx: {configuration: docs/conf.py}", "high"),
        ("build: {os: ubuntu-24.04}", "high"),
        ("build: {os: ubuntu-24.04, commands: [make]}", None),
        ("build: {os: ubuntu-24.04}\nmkdocs: {configuration: mkdocs.yml}", None),
    ],
)
def test_read_the_docs(tmp_path, text, tier):
    assert tiers(tmp_path, {".readthedocs.yaml": f"version: 2\n{text}\n"}) == ({tier} if tier else set())
