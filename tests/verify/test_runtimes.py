"""Finding, installing and showing runtimes: real programs, in the managers' own layouts under a temporary home."""

import fcntl
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from auditor.model.errors import UsageError
from auditor.verify import conda_forge
from auditor.verify.runtimes import InstalledRuntime, install_runtime, installed_runtimes
from auditor.verify.sandbox import Sandbox
from auditor.verify.toolchain import OWN_PYTHON, toolchain_with
from tests.support import ROOT, need, wait_until, write
from tests.verify.machines import empty_home, place, script

OWN_VERSION = platform.python_version()


@pytest.fixture
def home(tmp_path, monkeypatch):
    return empty_home(tmp_path / "home", monkeypatch)


def found(name, root=None, **options):
    return [(each.version, each.manager) for each in installed_runtimes(name, root, **options)]


def silent(text):
    pass


@pytest.mark.parametrize(
    ("name", "manager", "file", "variable", "moved"),
    [
        ("python", "pyenv", ".pyenv/versions/2.7.18/bin/python", "PYENV_ROOT", ".pyenv"),
        (
            "python",
            "uv",
            ".local/share/uv/python/cpython-3.12.4-linux-x86_64-gnu/bin/python3",
            "UV_PYTHON_INSTALL_DIR",
            ".local/share/uv/python",
        ),
        ("python", "mise", ".local/share/mise/installs/python/3.12.4/bin/python", "MISE_DATA_DIR", ".local/share/mise"),
        ("python", "asdf", ".asdf/installs/python/3.12.4/bin/python", "ASDF_DATA_DIR", ".asdf"),
        ("node", "nvm", ".nvm/versions/node/v4.9.1/bin/node", "NVM_DIR", ".nvm"),
        ("node", "nvm", ".nvm/v0.10.48/bin/node", "NVM_DIR", ".nvm"),
        ("node", "fnm", ".local/share/fnm/node-versions/v4.9.1/installation/bin/node", "XDG_DATA_HOME", ".local/share"),
        ("node", "volta", ".volta/tools/image/node/4.9.1/bin/node", "VOLTA_HOME", ".volta"),
        ("node", "asdf", ".asdf/installs/nodejs/4.9.1/bin/node", "ASDF_DATA_DIR", ".asdf"),
        ("go", "asdf", ".asdf/installs/golang/1.22.1/go/bin/go", "ASDF_DATA_DIR", ".asdf"),
        (
            "go",
            "mise",
            ".local/share/mise/installs/go/1.22.1/bin/go",
            "MISE_INSTALLS_DIR",
            ".local/share/mise/installs",
        ),
        ("rust", "rustup", ".rustup/toolchains/1.80.1-x86_64-unknown-linux-gnu/bin/rustc", "RUSTUP_HOME", ".rustup"),
    ],
)
def test_a_managers_folder_is_read_without_running_anything(name, manager, file, variable, moved, home, monkeypatch):
    script(home / file, f"echo > {home}/ran")
    [runtime] = installed_runtimes(name, None)
    assert (runtime.manager, runtime.program) == (manager, str(home / file))
    assert len(runtime.numbers) == 3
    assert runtime.version in file
    (home / moved).rename(home / "elsewhere")
    assert found(name) == []
    monkeypatch.setenv(variable, str(home / "elsewhere"))
    assert found(name) == [(runtime.version, manager)]
    assert not (home / "ran").exists()


def test_the_newest_comes_first_and_each_comes_once(home):
    for version in ("3.9.18", "3.12.1", "3.10.13"):
        script(home / f".local/share/mise/installs/python/{version}/bin/python")
    (home / ".local/share/mise/installs/python/3.12").symlink_to("3.12.1")
    (home / ".local/share/mise/installs/python/3.13.0").mkdir()
    (home / "bin/python3").symlink_to(home / ".local/share/mise/installs/python/3.12/bin/python")
    assert found("python") == [("3.12.1", "mise"), ("3.10.13", "mise"), ("3.9.18", "mise")]


@pytest.mark.parametrize(
    ("name", "file", "says", "variant"),
    [
        ("python", ".pyenv/versions/3.13.0t/bin/python", "3.13.0 experimental free-threading build", "free-threaded"),
        ("python", ".pyenv/versions/3.15.0rc1/bin/python", "3.15.0rc1 (main)", "pre-release"),
        ("python", ".pyenv/versions/pypy3.10-7.3.17/bin/python", "3.10.14 (main) [PyPy 7.3.17]", "PyPy"),
        ("python", ".pyenv/versions/mine/bin/python", "3.15.0a1 (main)", "pre-release"),
        ("rust", ".rustup/toolchains/nightly-x86_64-unknown-linux-gnu/bin/rustc", "rustc 1.97.0-nightly", "nightly"),
    ],
)
def test_other_builds_are_listed_only_on_request(name, file, says, variant, home):
    script(home / file, f"echo '{says}'")
    assert found(name) == []
    assert [each.variant for each in installed_runtimes(name, None, with_variants=True)] == [variant]


def test_a_shim_leads_to_the_real_file_and_sees_no_version_file(home, tmp_path, monkeypatch):
    script(home / "bin/python3.99", f'[ -e .python-version ] && exit 1\nexec {OWN_PYTHON} "$@"')
    script(home / "bin/python3", "echo 'no such version'; exit 127")
    monkeypatch.chdir(write(tmp_path / "repository", {".python-version": "3.99"}))
    assert installed_runtimes("python", Path.cwd()) == [InstalledRuntime("python", OWN_VERSION, OWN_PYTHON, "PATH")]


def test_nothing_in_the_audited_folder_is_listed_or_run(home, tmp_path, monkeypatch):
    root = tmp_path / "repository"
    planted = script(root / "bin/python3", f"echo > {home}/ran")
    script(root / "pyenv/versions/3.12.1/bin/python")
    cached = root / "cache/repro-audit/conda-forge/python-3.12"
    write(cached, {".complete": "", "conda-meta/python-3.12.1-0.json": "{}"})
    script(cached / "bin/python")
    (home / "bin/python").symlink_to(planted)
    (home / ".asdf/installs/python/3.11.1").mkdir(parents=True)
    (home / ".asdf/installs/python/3.11.1/bin").symlink_to(planted.parent)
    script(home / "bin/micromamba")
    monkeypatch.setenv("PATH", f"{root}/bin:{home}/bin")
    monkeypatch.setenv("PYENV_ROOT", str(root / "pyenv"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(root / "cache"))
    assert found("python", root) == []
    with pytest.raises(UsageError, match="is in the audited folder"):
        install_runtime("python", "3.12", silent, root)
    assert not (home / "ran").exists()


def test_conda_environments(home, tmp_path):
    for prefix, record in [
        (home / "miniforge3/envs/old", "python-3.6.15-hb7a2778_0_cpython"),
        (home / "miniforge3/envs/free", "python-3.13.1-h9a34b6e_5_cp313t"),
        (tmp_path / "listed", "python-3.8.20-h4a871b0_2_cpython"),
    ]:
        write(prefix, {f"conda-meta/{record}.json": "{}", "conda-meta/python-dateutil-2.9.0-0.json": "{}"})
        script(prefix / "bin/python")
    write(home, {".conda/environments.txt": f"{tmp_path}/listed\n{tmp_path}/removed\n"})
    assert found("python") == [("3.8.20", "conda"), ("3.6.15", "conda")]


@pytest.mark.parametrize("text", ["", "--help", "3.12 evil", "3.12\n", "../3", "3.*", "٣", "https://example.com/3"])
def test_only_digits_and_dots_reach_an_installer(text, home):
    for name in ("uv", "micromamba"):
        script(home / "bin" / name, f"echo > {home}/ran")
    with pytest.raises(UsageError, match="digits and dots"):
        install_runtime("python", text, silent)
    assert not (home / "ran").exists()


def test_each_installer_is_tried_and_each_failure_is_told(home):
    for name in ("uv", "micromamba", "conda"):
        script(home / "bin" / name, f"echo '{name} gave up'; exit 1")
    with pytest.raises(UsageError, match=r"uv gave up.*micromamba gave up.*conda gave up"):
        install_runtime("python", "3.12", silent)
    assert found("python") == []


def test_with_no_installer(home):
    with pytest.raises(UsageError, match="Node 22 needs one of micromamba, mamba, conda"):
        install_runtime("node", "22", silent)


def installing(home):
    """A run whose installer makes a prefix, and then waits for the file `go`."""
    steps = f"""
        PATH=/usr/bin:/bin
        while [ "$1" != --prefix ]; do shift; done
        mkdir -p "$2/conda-meta"; touch "$2/conda-meta/redis-7.2.1-0.json"
        echo $$ >> {home}/started
        while [ ! -e {home}/go ]; do sleep 0.05; done
    """
    if not (home / "bin/micromamba").exists():
        script(home / "bin/micromamba", steps)
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from auditor.verify.conda_forge import install; install('redis', '7', print)"
    )
    words = [sys.executable, "-u", "-c", code]
    return subprocess.Popen(words, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)


def has_started(home):
    return (home / "started").exists() and (home / "started").read_text().endswith("\n")


def test_two_runs_at_once_install_once(home):
    with installing(home) as first:
        wait_until(lambda: has_started(home))
        with installing(home) as second:
            said, early = second.stdout.readline(), conda_forge.installed("redis")
            (home / "go").touch()
    assert said.startswith("Waiting for another run")
    assert (first.returncode, second.returncode, early) == (0, 0, [])
    assert len((home / "started").read_text().split()) == 1
    assert [conda_forge.version_in(each, "redis") for each in conda_forge.installed("redis")] == ["7.2.1"]


def test_an_interrupt_leaves_no_prefix_and_no_process(home):
    with installing(home) as run:
        wait_until(lambda: has_started(home))
        run.send_signal(signal.SIGINT)
    assert not (home / ".cache/repro-audit/conda-forge/redis-7").exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int((home / "started").read_text()), 0)


def test_what_a_killed_run_left_is_not_used(home):
    prefix = home / ".cache/repro-audit/conda-forge/redis-7"
    with installing(home) as run:
        wait_until(lambda: has_started(home))
        run.kill()
    try:
        with open(f"{prefix}.lock") as lock, pytest.raises(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    finally:
        (home / "go").touch()
    (prefix / "half-written").touch()
    assert conda_forge.installed("redis") == []
    assert conda_forge.install("redis", "7", silent) == prefix
    assert not (prefix / "half-written").exists()


def test_uv_installs_into_our_cache_alone(tmp_path, monkeypatch):
    uv = need("uv")
    if (sys.platform, platform.machine(), platform.libc_ver()[0]) != ("linux", "x86_64", "glibc"):
        pytest.skip("the archive is described as one for Linux on x86-64")
    folder = empty_home(tmp_path / "home", monkeypatch)
    (folder / "bin/uv").symlink_to(uv)
    script(tmp_path / "python/bin/python3.12")
    (tmp_path / "python/bin/python3").symlink_to("python3.12")
    settings = "# system configuration generated and used by the sysconfig module\nbuild_time_vars = {}\n"
    write(tmp_path, {"python/lib/python3.12/_sysconfigdata__linux_x86_64-linux-gnu.py": settings})
    with tarfile.open(tmp_path / "python.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "python", "python")
    release = {"name": "cpython", "arch": {"family": "x86_64", "variant": None}, "os": "linux", "libc": "gnu"}
    release |= {"major": 3, "minor": 12, "patch": 4, "prerelease": "", "url": (tmp_path / "python.tar.gz").as_uri()}
    write(tmp_path, {"releases.json": json.dumps({"cpython-3.12.4-linux-x86_64-gnu": release})})
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS_JSON_URL", str(tmp_path / "releases.json"))
    runtime = install_runtime("python", "3.12", silent)
    assert (runtime.version, runtime.manager) == ("3.12.4", "repro-audit")
    assert Path(runtime.program).is_relative_to(folder / ".cache/repro-audit")
    assert installed_runtimes("python", None) == [runtime]
    assert not (folder / ".local/bin").exists()


def in_sandbox(runtime, command, folder):
    tools = toolchain_with({runtime.name: runtime}, ["npm", "npx"], folder)
    for name in ("src", "bin", "home"):
        (folder / "run" / name).mkdir(parents=True, exist_ok=True)
    for name, file in tools.programs.items():
        (folder / "run/bin" / name).symlink_to(file)
    variables = {"HOME": "/replay/home", "VIRTUAL_ENV": "/replay/venv", **tools.variables}
    variables["PATH"] = "/replay/venv/bin:/replay/bin:/usr/bin:/bin"
    outcome = Sandbox(folder / "run", tools, True, 120).run(command, variables, "checks", ())
    assert outcome.status == 0, outcome.output
    return outcome.output


def test_a_python_from_conda_forge_builds_an_extension_in_the_sandbox(scratch, tmp_path, monkeypatch):
    need("micromamba")
    need("gcc")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("MAMBA_ROOT_PREFIX", str(tmp_path / "mamba"))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    steps = []
    runtime = install_runtime("python", "3.9", steps.append)
    assert steps[-1] == "Installing python 3.9 with micromamba"
    assert runtime.version.startswith("3.9.")
    assert install_runtime("python", "3.9", pytest.fail) == runtime
    assert runtime in installed_runtimes("python", None)
    prefix = Path(runtime.program).parent.parent
    write(prefix, {".condarc": "token", "lib/python3.9/site-packages/global_package.py": ""})
    extension = """
        #include <Python.h>
        static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "native"};
        PyMODINIT_FUNC PyInit_native(void) { return PyModule_Create(&module); }
    """
    setup = "from setuptools import *; setup(name='native', ext_modules=[Extension('native', ['native.c'])])"
    write(tmp_path / "replay/run/src", {"native.c": extension, "setup.py": setup})
    command = f"""
        python -c 'import global_package' && exit 1
        test ! -e {prefix}/.condarc
        python -m venv "$VIRTUAL_ENV"
        python setup.py --quiet build_ext --inplace
        python -c 'import native, platform, sqlite3, ssl; print(platform.python_version())'
    """
    assert in_sandbox(runtime, command, tmp_path / "replay").split()[-1] == runtime.version
    shutil.rmtree(tmp_path / "mamba")
    shutil.rmtree(tmp_path / "cache")


def test_a_native_module_finds_the_headers_that_conda_forge_keeps_apart(scratch, tmp_path):
    need("gcc")
    prefix = write(tmp_path / "node", {"include/node/common.gypi": "", "include/uv.h": "", "include/own.h": "here"})
    script(prefix / "bin/node")
    runtime = InstalledRuntime("node", "10.22.0", str(prefix / "bin/node"), "conda")
    assert in_sandbox(runtime, "echo '#include <own.h>' | gcc $CPPFLAGS -E -P -", tmp_path).strip() == "here"


def test_npm_is_the_chosen_nodes_own(scratch, tmp_path, monkeypatch):
    need("npm")
    prefix = tmp_path / "nvm/versions/node/v99.0.0"
    place(os.path.realpath(need("node")), prefix / "bin/node")
    script(prefix / "lib/node_modules/npm/bin/npm-cli.js", "echo its own npm")
    write(prefix, {"lib/node_modules/global-package/index.js": ""})
    (prefix / "bin/npm").symlink_to("../lib/node_modules/npm/bin/npm-cli.js")
    monkeypatch.setenv("NVM_DIR", str(tmp_path / "nvm"))
    command = f"node -p process.execPath; npm; command -v npx || ls {prefix}/lib/node_modules/global-package"
    output = in_sandbox(installed_runtimes("node", None)[0], command, tmp_path / "replay")
    assert output.splitlines() == [str(prefix / "bin/node"), "its own npm"]


def test_cargo_builds_without_rustup(scratch, tmp_path):
    if not (runtimes := installed_runtimes("rust", None)) or not shutil.which("cc"):
        pytest.skip("Rust is not installed")
    command = "cargo init --quiet --name hello --vcs none; cargo run --quiet; rustc --version"
    output = in_sandbox(runtimes[0], command, tmp_path / "replay")
    assert f"Hello, world!\nrustc {runtimes[0].version}" in output
