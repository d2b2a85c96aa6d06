"""Where each runtime is kept by its version managers, and how it is asked about itself. Data alone."""

from collections.abc import Mapping

from msgspec import Struct, field

PRE_RELEASE = "pre-release"


class Shelf(Struct, frozen=True):
    """A folder in which a manager keeps the versions of one runtime."""

    manager: str
    homes: tuple[str, ...]
    """The first that exists is the one."""
    versions: str
    """A glob, below the home, for the folder of each version."""
    prefixes: tuple[str, ...] = (".",)
    """Globs, below that, for the folder that has `bin`."""
    command: str = ""
    """What a user runs to add a version."""


class RuntimeLayout(Struct, frozen=True):
    programs: tuple[str, ...]
    """Its names in a `bin` folder. A replay has it under the first."""
    names_on_path: str
    """A pattern."""
    locate: tuple[str, ...]
    """With these arguments it prints its real file or its prefix. The one on PATH may be a manager's shim."""
    describe: tuple[str, ...]
    """With these it prints its version."""
    conda_package: str
    shelves: tuple[Shelf, ...]
    companions: tuple[str, ...] = ()
    """Programs that come with it, and that must not be taken from another installation."""
    variants: Mapping[str, str] = field(default_factory=dict)
    """Builds that are used only where they are asked for. Each pattern finds one in a folder's name, in the program's
    description and in a version file. Its group, if it matches, completes the name."""
    old_code_names: Mapping[str, str] = field(default_factory=dict)


def _in_data(folder: str) -> tuple[str, str]:
    return f"$XDG_DATA_HOME/{folder}", f"~/.local/share/{folder}"


def _mise(tool: str, *prefixes: str) -> Shelf:
    homes = ("$MISE_INSTALLS_DIR", "$MISE_DATA_DIR/installs", *_in_data("mise/installs"))
    return Shelf("mise", homes, f"{tool}/*", (".", *prefixes), f"mise install {tool}@{{}}")


def _asdf(plugin: str, prefix: str = ".") -> Shelf:
    homes = ("$ASDF_DATA_DIR", "~/.asdf")
    return Shelf("asdf", homes, f"installs/{plugin}/*", (prefix,), f"asdf install {plugin} latest:{{}}")


UV_VERSIONS = "*-*-*-*-*"
_NVM = ("$NVM_DIR", "$XDG_CONFIG_HOME/nvm", "~/.nvm")
_FNM = ("$FNM_DIR", *_in_data("fnm"), "~/.fnm", "~/Library/Application Support/fnm")
_BEFORE_RELEASE = r"^\D*\d+(?:\.\d+)+-?(?:a\d|b\d|rc|alpha|beta|dev|nightly|pre)"

LAYOUTS = {
    "python": RuntimeLayout(
        ("python", "python3", "python2"),
        r"python(?:[23](?:\.\d+t?)?)?|pypy3?",
        # Python 2 has no `-I`. Without `site`, nothing that is installed gets to run.
        locate=("-E", "-S", "-c", "import sys; print(getattr(sys, '_base_executable', sys.executable))"),
        describe=("-E", "-S", "-c", "import sys; print(sys.version)"),
        conda_package="python",
        shelves=(
            Shelf(
                "uv", ("$UV_PYTHON_INSTALL_DIR", *_in_data("uv/python")), UV_VERSIONS, command="uv python install {}"
            ),
            Shelf("pyenv", ("$PYENV_ROOT", "~/.pyenv"), "versions/*", command="pyenv install {}"),
            _mise("python"),
            _asdf("python"),
        ),
        variants={
            "PyPy": "pypy",
            "GraalPy": "graal",
            "free-threaded": r"\dt\b|free-?thread",
            PRE_RELEASE: _BEFORE_RELEASE,
        },
    ),
    "node": RuntimeLayout(
        ("node",),
        "node|nodejs",
        locate=("-p", "process.execPath"),
        describe=("--version",),
        conda_package="nodejs",
        shelves=(
            Shelf("nvm", _NVM, "versions/node/v*", command="nvm install {}"),
            Shelf("nvm", _NVM, "v0.*"),
            Shelf("fnm", _FNM, "node-versions/v*", ("installation",), "fnm install {}"),
            Shelf("volta", ("$VOLTA_HOME", "~/.volta"), "tools/image/node/*"),
            Shelf("nodenv", ("$NODENV_ROOT", "~/.nodenv"), "versions/*"),
            _mise("node"),
            _asdf("nodejs"),
        ),
        companions=("npm", "npx", "corepack"),
        variants={PRE_RELEASE: _BEFORE_RELEASE},
        old_code_names={"lts/argon": "4", "lts/boron": "6", "lts/carbon": "8", "lts/dubnium": "10"},
    ),
    "go": RuntimeLayout(
        ("go",),
        "go",
        locate=("env", "GOROOT"),
        describe=("version",),
        conda_package="go",
        shelves=(
            Shelf("go", ("~/sdk",), "go1*"),
            Shelf("goenv", ("$GOENV_ROOT", "~/.goenv"), "versions/*"),
            _mise("go", "go"),
            _asdf("golang", "go"),
        ),
        companions=("gofmt",),
        variants={PRE_RELEASE: _BEFORE_RELEASE + "|devel"},
    ),
    "rust": RuntimeLayout(
        ("rustc",),
        "rustc",
        locate=("--print", "sysroot"),
        describe=("--version",),
        conda_package="rust",
        shelves=(
            # mise has rustup install its versions.
            Shelf("rustup", ("$RUSTUP_HOME", "~/.rustup"), "toolchains/*", command="rustup toolchain install {}"),
            _asdf("rust", "toolchains/*"),
        ),
        companions=("cargo", "rustdoc", "rustfmt", "cargo-fmt", "cargo-clippy", "clippy-driver"),
        variants={"nightly": r"nightly(-[0-9]{4}-[0-9]{2}-[0-9]{2})?", "beta": "beta"},
    ),
}

CONDA_ROOTS = (
    "$MAMBA_ROOT_PREFIX",
    "$CONDA_EXE/../..",
    "~/.conda",
    "~/micromamba",
    *_in_data("mamba"),
    *(f"~/{name}" for name in ("miniforge3", "mambaforge", "miniconda3", "anaconda3")),
)
"""Each may be an environment, and has others in `envs`."""
CONDA_FOLDER_LISTS = ("CONDA_ENVS_PATH", "CONDA_ENVS_DIRS")
CONDA_REGISTER = "~/.conda/environments.txt"
