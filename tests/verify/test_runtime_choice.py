"""Which version a replay takes, from what a repository says and what the machine has."""

import shutil

import pytest

from auditor.dated.releases import series_of
from auditor.model.errors import UsageError
from auditor.model.facts import Site
from auditor.model.settings import Settings
from auditor.model.spans import Span
from auditor.pipeline import open_repository, take_inventory
from auditor.repository.stores import Disk
from auditor.verify.runtime_choice import choose_runtime
from tests.support import write
from tests.verify.machines import empty_home, script

CI = ".github/workflows/ci.yml"
LIVING, NEWEST = (each.name for each in series_of("python")[-2:])
PYTHONS = ("2.7.18", "3.6.15", "3.7.16", "3.8.18", "3.9.18", f"{LIVING}.1")
MANIFESTS = {
    "python": {"requirements.txt": "alpha==1.0\n"},
    "node": {"package.json": '{"dependencies": {"alpha": "1.0.0"}}'},
    "go": {"go.mod": "module example.com/m\n"},
    "rust": {"Cargo.toml": '[package]\nname = "m"\nversion = "1.0.0"\n'},
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    folder = empty_home(tmp_path / "home", monkeypatch)
    for version in PYTHONS:
        script(folder / f".pyenv/versions/{version}/bin/python")
    for version in ("0.12.18", "8.17.0", "18.20.4", "20.8.1"):
        script(folder / f".nvm/versions/node/v{version}/bin/node")
    for version in ("1.21.13", "1.22.1", "1.23.0"):
        script(folder / f"sdk/go{version}/bin/go")
    script(folder / ".rustup/toolchains/stable-x86_64-unknown-linux-gnu/bin/rustc", "echo rustc 1.90.0")
    script(folder / ".rustup/toolchains/nightly-x86_64-unknown-linux-gnu/bin/rustc", "echo rustc 1.92.0-nightly")
    return folder


@pytest.fixture
def choose(home, tmp_path):
    def run(files, name="python", directory="", job="", may_install=False, **options):
        root = write(tmp_path / "repository", MANIFESTS[name] | files)
        inventory = take_inventory(open_repository(Disk(root), Settings()))
        site = Site(Span(CI), job) if job else None
        return choose_runtime(
            name, inventory, directory, root=root, job=site, may_install=may_install, progress=print, **options
        )

    return run


def jobs(**versions):
    text = "on: push\njobs:\n"
    for name, version in versions.items():
        text += f"  {name}:\n    runs-on: ubuntu-24.04\n"
        if isinstance(version, list):
            text += f"    strategy: {{matrix: {{python: {version}}}}}\n"
            version = "${{ matrix.python }}"
        text += (
            f"    steps:\n      - uses: actions/setup-python@v5\n        with:\n          python-version: '{version}'\n"
        )
        text += "      - run: pip install -r requirements.txt\n"
    return {CI: text}


def requires(spec):
    return {"pyproject.toml": f'[project]\nname = "m"\nrequires-python = "{spec}"\n'}


DOCKERFILE = {"Dockerfile": "FROM python:3.7-slim\nCOPY . .\nRUN pip install -r requirements.txt\n"}
ENGINES = '{"name": "m", "dependencies": {"alpha": "1.0.0"}, "engines": {"node": ">=20.19"}}'
CONTAINER_JOB = "on: push\njobs:\n  unit:\n    runs-on: x\n    container: python:3.6\n    steps:\n      - run: pytest\n"


@pytest.mark.parametrize(
    ("name", "files", "version", "origin"),
    [
        ("python", {".python-version": "3.8\n3.9\n"}, "3.8.18", "`.python-version:1` selects 3.8"),
        ("python", {".python-version": "2.7.18"}, "2.7.18", "`.python-version:1` selects 2.7.18"),
        ("python", {"runtime.txt": "python-3.6.15"}, "3.6.15", "`runtime.txt:1` selects 3.6.15"),
        ("python", {"runtime.txt": "python-3.6.15", ".tool-versions": "python 3.9.18"}, "3.9.18", "`.tool-versions:1`"),
        ("python", {"Pipfile": '[requires]\npython_version = "3.7"\n'}, "3.7.16", "`Pipfile:2` selects 3.7"),
        ("python", {"mise.toml": '[tools]\npython = "3.9"\n'}, "3.9.18", "`mise.toml:2` selects 3.9"),
        ("python", {"environment.yml": "dependencies:\n  - python=3.8\n"}, "3.8.18", "`environment.yml:2`"),
        ("python", {".python-version": "3.8"} | DOCKERFILE | jobs(unit="3.6"), "3.8.18", "`.python-version:1`"),
        ("python", {".python-version": "3.8"} | requires(">=3.9"), "3.8.18", "`.python-version:1`"),
        ("python", DOCKERFILE | jobs(other="3.8", unit="3.6"), "3.6.15", f"`{CI}:15` selects 3.6"),
        ("python", DOCKERFILE | {CI: CONTAINER_JOB}, "3.6.15", f"`{CI}:5` selects 3.6"),
        ("python", DOCKERFILE | jobs(unit=["3.8", LIVING, NEWEST]), f"{LIVING}.1", f"tests 3.8, {LIVING} and {NEWEST}"),
        ("python", DOCKERFILE | jobs(unit="3.x", tests=["3.9", NEWEST]), "3.9.18", f"tests 3.9 and {NEWEST}"),
        ("python", DOCKERFILE | jobs(unit=["3.8", "3.9"], lint="3.6"), "3.7.16", "`Dockerfile:1` selects 3.7"),
        ("python", {".devcontainer/devcontainer.json": '{"image": "python:3.9"}'}, "3.9.18", "devcontainer.json:1"),
        ("python", jobs(lint="3.6", build="3.8"), "3.8.18", "selects 3.8"),
        ("python", requires("==3.8.*"), "3.8.18", "`pyproject.toml:3` selects 3.8"),
        ("node", {".nvmrc": "v18"}, "18.20.4", "`.nvmrc:1` selects 18"),
        ("node", {".nvmrc": "lts/hydrogen"}, "18.20.4", "`.nvmrc:1` selects 18"),
        ("node", {".nvmrc": "lts/carbon"}, "8.17.0", "`.nvmrc:1` selects 8"),
        ("go", {"go.mod": "module m\ngo 1.21\ntoolchain go1.22.1\n"}, "1.22.1", "`go.mod:3` selects 1.22.1"),
        ("rust", {"rust-toolchain": "nightly"}, "1.92.0", "`rust-toolchain:1` selects nightly"),
    ],
)
def test_what_selects_the_version(name, files, version, origin, choose):
    choice = choose(files, name, job="unit")
    assert (choice.installed.version, choice.is_declared, choice.note, choice.obstacle) == (version, True, "", "")
    assert origin in choice.origin


def test_the_nearest_version_file_wins_and_a_siblings_does_not_count(choose):
    files = {".python-version": "3.6", "api/.python-version": "3.8", "api/requirements.txt": "a", "cli/setup.py": ""}
    assert [choose(files, directory=each).declared for each in ("api", "cli", "")] == ["3.8", "3.6", "3.6"]


@pytest.mark.parametrize(
    ("name", "files", "version", "words"),
    [
        ("python", {}, f"{LIVING}.1", "the newest here."),
        ("python", requires(">=3.6,<3.9"), "3.8.18", "meets `>=3.6,<3.9` in `pyproject.toml:3`"),
        ("python", {"Dockerfile": "FROM python:slim\n"} | jobs(unit="3.x"), f"{LIVING}.1", "Nothing selects"),
        ("python", {"examples/.python-version": "3.6", "examples/Dockerfile": "FROM python:3.6\n"}, f"{LIVING}.1", ""),
        ("python", jobs(unit=["3.6", "3.7"]), f"{LIVING}.1", "names 3.6 and 3.7: `--runtime python=3.7` tries that"),
        ("python", {"README.md": "Requires Python 3.6.2.\n"}, f"{LIVING}.1", "`--runtime python=3.6`"),
        ("python", jobs(lint="3.6") | requires(">=3.8"), f"{LIVING}.1", "Nothing selects"),
        ("python", jobs(release="pypy3.10"), f"{LIVING}.1", "Nothing selects"),
        ("python", {".python-version": "my-env"}, f"{LIVING}.1", "says `my-env`, which is no fixed version"),
        ("node", {".nvmrc": "lts/*"}, "20.8.1", "says `lts/*`"),
        ("node", {".nvmrc": "lts/*"}, "20.8.1", "asks for the newest, which is"),
        ("rust", {"rust-toolchain": "stable"}, "1.90.0", "says `stable`"),
    ],
)
def test_where_nothing_selects_one_the_note_says_so(name, files, version, words, choose):
    choice = choose(files, name, job="unit")
    assert (choice.installed.version, choice.is_declared, choice.declared) == (version, False, "")
    assert choice.note.startswith("Nothing selects")
    assert words in choice.note


def test_a_saved_record_is_preferred_only_to_a_guess(choose):
    assert choose({}, preferred="3.7.16").installed.version == "3.7.16"
    assert "The saved record has `3.5.1`" in choose({}, preferred="3.5.1").note
    assert choose(jobs(unit=["3.7", LIVING]), preferred="3.7.16").installed.version == "3.7.16"
    assert choose({".python-version": "3.8"}, preferred="3.7.16").installed.version == "3.8.18"


def test_another_projects_conda_environment_is_the_last_resort(choose, home):
    write(home / "miniforge3/envs/other", {f"conda-meta/python-{NEWEST}.0-0.json": "{}"})
    script(home / "miniforge3/envs/other/bin/python")
    assert f"{LIVING}.1 is used, the newest here outside conda environments" in choose({}).note
    assert choose({".python-version": NEWEST}).installed.manager == "conda"


def test_the_users_version_outranks_everything(choose):
    choice = choose({".python-version": "3.9"} | requires(">=3.9"), wanted="3.6")
    assert (choice.installed.version, choice.origin) == ("3.6.15", "`--runtime` selects 3.6")


@pytest.mark.parametrize(("name", "text"), [("python", "latest"), ("python", "3.8; x"), ("rust", ">=1.80")])
def test_the_users_version_must_be_one(name, text, choose):
    with pytest.raises(UsageError, match="is not a version"):
        choose({}, name, wanted=text)


def test_another_patch_is_used_with_a_note(choose):
    choice = choose({".python-version": "3.8.5"})
    assert (choice.installed.version, choice.declared) == ("3.8.18", "3.8.5")
    assert "3.8.18 is used in place of 3.8.5" in choice.note


@pytest.mark.parametrize(
    ("name", "files", "words"),
    [
        ("python", {".python-version": "3.5"}, "pass `--install-missing` or run `pyenv install 3.5`"),
        ("python", {".python-version": "3.5-x_y"}, "run `pyenv install 3.5`."),
        ("python", {".python-version": "pypy3.9"}, "Python PyPy 3.9 is not installed. `--runtime"),
        ("python", {".python-version": f"{LIVING}t"}, f"free-threaded {LIVING} is not installed"),
        ("python", jobs(unit=["3.5", NEWEST]), f"`pyenv install {NEWEST}`"),
        ("python", requires(f">={NEWEST}"), f"No Python here meets `>={NEWEST}`"),
        ("python", requires(">=3.10,<3.12"), "`pyenv install 3.11`"),
        ("node", {".nvmrc": "22"}, "`nvm install 22`"),
        ("node", {".nvmrc": "0.10"}, "`nvm install 0.10`"),
        ("node", {".nvmrc": "20", "package.json": ENGINES}, "outside the project's range"),
        ("rust", {"Cargo.toml": '[package]\nname = "m"\nrust-version = "1.96"\n'}, "`rustup toolchain install 1.96`"),
        ("rust", {"rust-toolchain": "nightly-2024-01-01"}, "`rustup toolchain install nightly-2024-01-01`"),
    ],
)
def test_a_missing_version_is_an_obstacle(name, files, words, choose, home):
    for manager in ("pyenv", "rustup", "micromamba"):
        script(home / "bin" / manager, f"echo > {home}/ran")
    choice = choose(files, name)
    assert choice.installed is None
    assert words in choice.obstacle
    assert not (home / "ran").exists()


def installer_with(home, version):
    """It has one release, and makes it for any request that starts with the same numbers."""
    steps = f"""
        while [ "$1" != --prefix ]; do shift; done
        case python={version} in "$3"*) ;; *) echo no such release; exit 1;; esac
        PATH=/usr/bin:/bin
        mkdir -p "$2/conda-meta" "$2/bin"; touch "$2/conda-meta/python-{version}-0.json"; cp /bin/true "$2/bin/python"
    """
    script(home / "bin/micromamba", steps)


@pytest.mark.parametrize(
    ("files", "release", "version", "note"),
    [
        ({".python-version": "3.5"}, "3.5.5", "3.5.5", ""),
        ({".python-version": "3.8.5"}, "3.8.5", "3.8.5", ""),
        ({".python-version": "3.8.5"}, "3.5.5", "3.8.18", "It could not be installed."),
        ({".python-version": "3.5.2"}, "3.5.5", "3.5.5", "It could not be installed."),
        (jobs(unit=["3.5", NEWEST]), f"{NEWEST}.2", f"{NEWEST}.2", ""),
        (requires(">=3.10,<3.12"), "3.11.9", "3.11.9", "`pyproject.toml:3`."),
    ],
)
def test_installing_what_is_missing(files, release, version, note, choose, home):
    installer_with(home, release)
    choice = choose(files, may_install=True)
    assert choice.installed.version == version
    assert choice.note.endswith(note) if note else not choice.note


def test_the_newest_is_installed_where_the_project_asks_for_it_and_the_machine_has_only_old_ones(choose, home):
    shutil.rmtree(home / f".pyenv/versions/{LIVING}.1")
    installer_with(home, f"{NEWEST}.2")
    assert choose({}, may_install=True).installed.version == "3.9.18"
    choice = choose(jobs(unit="3.x"), may_install=True)
    assert (choice.installed.version, "asks for the newest" in choice.note) == (f"{NEWEST}.2", False)


def test_a_failed_install_is_an_obstacle_with_its_cause(choose, home):
    installer_with(home, "3.11.9")
    choice = choose({".python-version": "3.5"}, may_install=True)
    assert choice.installed is None
    assert "no such release" in choice.obstacle
    assert "--install-missing" not in choice.obstacle
