"""The versions of a runtime that this machine has, and the installing of one that it lacks."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from auditor.ecosystems.probing import ask
from auditor.model.errors import UsageError
from auditor.model.prose import code
from auditor.model.versions import Numbers, Versions
from auditor.repository.programs import find_program
from auditor.syntax.runtimes import runtimes
from auditor.verify import conda_forge
from auditor.verify.installing import (
    InstallerRun,
    Progress,
    cache_folder,
    complete_folders,
    fill,
    is_inside,
    is_plain_version,
)
from auditor.verify.runtime_layouts import (
    CONDA_FOLDER_LISTS,
    CONDA_REGISTER,
    CONDA_ROOTS,
    LAYOUTS,
    UV_VERSIONS,
    RuntimeLayout,
    Shelf,
)

PATH, CONDA, CACHE = "PATH", "conda", "repro-audit"
_UV = "uv"
_VERSION_IN_NAME = r"(?:cpython-|v|go)?(\d+\.\d+\.\d+)(?:-[a-z]\w*-\w+-\w+(?:-\w+)?)?"
_VERSION_IN_DESCRIPTION = r"(?m)^(?:v|go version (?:devel )?go|rustc )?(\d+(?:\.\d+){1,2})"


class InstalledRuntime(Struct, frozen=True):
    name: str
    version: str
    """Digits and dots."""
    program: str
    """The real file."""
    manager: str
    variant: str = ""
    """Such as `PyPy` or `nightly`. Empty for an ordinary release."""

    @property
    def numbers(self) -> Numbers:
        return tuple(map(int, self.version.split(".")))


def variant_in(name: str, text: str) -> str:
    """The kind of build that a folder's name, a program's description or a version file names."""
    for variant, pattern in LAYOUTS[name].variants.items():
        if match := re.search(pattern, text.lower()):
            return variant + "".join(match.groups(""))
    return ""


def installed_runtimes(name: str, root: Path | None, *, with_variants: bool = False) -> list[InstalledRuntime]:
    """Newest first. None is in `root`, the audited folder."""
    finder = _RuntimeFinder(name, root, with_variants=with_variants)
    for shelf in LAYOUTS[name].shelves:
        if home := _home_of(shelf):
            finder.search_shelf(shelf, home)
    finder.search_cache()
    finder.search_path()
    for prefix in _conda_environments():
        finder.add_conda_prefix(prefix, CONDA)
    return finder.newest_first()


class _RuntimeFinder:
    def __init__(self, name: str, root: Path | None, *, with_variants: bool) -> None:
        self._name, self._root, self._with_variants = name, root, with_variants
        self._layout: RuntimeLayout = LAYOUTS[name]
        self._found: list[InstalledRuntime] = []
        self._seen: set[str] = set()
        self._shim_folders: set[str] = set()

    def newest_first(self) -> list[InstalledRuntime]:
        return sorted(self._found, key=lambda each: each.numbers, reverse=True)

    def search_shelf(self, shelf: Shelf, home: Path) -> None:
        if is_inside(home, self._root):
            return
        self._shim_folders.add(str((home.parent if home.name == "installs" else home) / "shims"))
        # A link, such as `20` or `latest`, says less than the folder that it leads to.
        for folder in sorted(home.glob(shelf.versions), key=lambda each: (each.is_symlink(), each)):
            named = re.fullmatch(_VERSION_IN_NAME, folder.name)
            for pattern in shelf.prefixes:
                for prefix in [folder] if pattern == "." else folder.glob(pattern):
                    self._add(self._program_in(prefix), shelf.manager, named[1] if named else "", folder.name)

    def search_cache(self) -> None:
        for prefix in conda_forge.installed(self._layout.conda_package, self._root):
            self.add_conda_prefix(prefix, CACHE)
        for folder in complete_folders(_UV, self._root) if self._name == "python" else ():
            self.search_shelf(Shelf(CACHE, (), UV_VERSIONS), folder)

    def add_conda_prefix(self, prefix: Path, manager: str) -> None:
        package = self._layout.conda_package
        if version := conda_forge.version_in(prefix, package):
            builds = " ".join(each.stem for each in prefix.glob(f"conda-meta/{package}-{version}-*.json"))
            self._add(self._program_in(prefix), manager, version if is_plain_version(version) else "", builds)

    def search_path(self) -> None:
        for folder in dict.fromkeys(filter(os.path.isabs, os.get_exec_path())):
            # The shims of a manager whose folder was read lead to nothing new, and are slow.
            if os.path.normpath(folder) in self._shim_folders or is_inside(folder, self._root):
                continue
            with suppress(OSError):
                for name in sorted(os.listdir(folder)):
                    if re.fullmatch(self._layout.names_on_path, name):
                        self._add_from_path(os.path.join(folder, name))

    def _add_from_path(self, program: str) -> None:
        real = os.path.realpath(program)
        if real in self._seen or not self._may_run(program) or _is_rustup(program):
            return
        answer = ask(program, *self._layout.locate).strip().rpartition("\n")[2]
        if os.path.isabs(answer):
            self._add(self._program_in(Path(answer)) if os.path.isdir(answer) else answer, PATH)
        self._seen.add(real)

    def _program_in(self, prefix: Path) -> str:
        files = (str(prefix / "bin" / name) for name in self._layout.programs)
        return next(filter(os.path.isfile, files), "")

    def _may_run(self, program: str) -> bool:
        return os.path.isfile(program) and os.access(program, os.X_OK) and not is_inside(program, self._root)

    def _add(self, program: str, manager: str, version: str = "", label: str = "") -> None:
        """Without a version, the program is asked."""
        real = os.path.realpath(program)
        if real in self._seen or not self._may_run(program):
            return
        self._seen.add(real)
        variant = variant_in(self._name, label)
        # The copy of an interpreter in a virtual environment is no installation.
        if (variant and not self._with_variants) or os.path.exists(Path(real).parent.parent / "pyvenv.cfg"):
            return
        if not version:
            description = ask(real, *self._layout.describe)
            if not (match := re.search(_VERSION_IN_DESCRIPTION, description)):
                return
            version, variant = match[1], variant or variant_in(self._name, description[match.start() :])
        if self._with_variants or not variant:
            self._found.append(InstalledRuntime(self._name, version, real, manager, variant))


def _is_rustup(program: str) -> bool:
    """Its toolchains are read from its folder. Asked through one of its proxies, it may start to download one."""
    with suppress(OSError):
        return os.path.samefile(program, Path(program).with_name("rustup"))
    return False


def _expanded(place: str) -> Path | None:
    """None if its variable is not set."""
    first, _, rest = place.partition("/")
    start = os.path.expanduser(first) if first == "~" else os.environ.get(first.removeprefix("$"), "")
    return Path(os.path.normpath(os.path.join(start, rest))) if os.path.isabs(start) else None


def _home_of(shelf: Shelf) -> Path | None:
    return next((home for home in map(_expanded, shelf.homes) if home and os.path.isdir(home)), None)


def _conda_environments() -> Iterator[Path]:
    roots = list(filter(None, map(_expanded, CONDA_ROOTS)))
    folders = [root / "envs" for root in roots]
    for variable in CONDA_FOLDER_LISTS:
        folders += map(Path, filter(os.path.isabs, os.environ.get(variable, "").split(os.pathsep)))
    prefixes = [*filter(None, [_expanded("$CONDA_PREFIX")]), *roots]
    prefixes += (each for folder in folders for each in sorted(folder.glob("*")))
    with suppress(OSError, UnicodeError):
        prefixes += map(Path, filter(os.path.isabs, Path(os.path.expanduser(CONDA_REGISTER)).read_text().splitlines()))
    # micromamba lists our prefixes too, whether or not it finished them.
    ours = cache_folder(conda_forge.CHANNEL)
    return (each for each in prefixes if os.path.isdir(each / "conda-meta") and not is_inside(each, ours))


def manager_command(name: str, version: str, root: Path | None) -> str:
    """How the user can install a version with a manager that they have, if they have one."""
    shelves = [each for each in LAYOUTS[name].shelves if each.command]
    for shelf in shelves:
        # nvm is a function of the shell, and no program.
        if find_program(shelf.manager, root) or (shelf.manager == "nvm" and _home_of(shelf)):
            return shelf.command.format(version)
    for program in conda_forge.INSTALLERS:
        if find_program(program, root):
            package = LAYOUTS[name].conda_package
            return f"{program} create -n {name}-{version} -c {conda_forge.CHANNEL} {package}={version}"
    return ""


def installers_for(name: str) -> tuple[str, ...]:
    return (_UV, *conda_forge.INSTALLERS) if name == "python" else conda_forge.INSTALLERS


def install_runtime(name: str, wanted: str, progress: Progress, root: Path | None = None) -> InstalledRuntime:
    """The newest release of a series such as `3.12`, or one release, in the user's cache. Raises UsageError."""
    title = runtimes()[name].title
    if not is_plain_version(wanted):
        raise UsageError(f"{code(wanted)} is not a version of {title}. Write digits and dots.")
    if found := _cached(name, wanted, root):
        return found
    if not any(find_program(each, root) for each in installers_for(name)):
        raise UsageError(f"Installing {title} {wanted} needs one of {', '.join(installers_for(name))} on PATH.")
    failures = []
    if name == "python" and (uv := find_program(_UV, root)):
        try:
            _install_with_uv(uv, wanted, progress, root)
        except UsageError as error:
            failures.append(str(error))
    if not _cached(name, wanted, root) and conda_forge.can_install(root):
        try:
            conda_forge.install(LAYOUTS[name].conda_package, wanted, progress, root)
        except UsageError as error:
            failures.append(str(error))
    if found := _cached(name, wanted, root):
        return found
    raise UsageError(" ".join(dict.fromkeys(failures)) or f"No ordinary release of {title} {wanted} can be installed.")


def _cached(name: str, wanted: str, root: Path | None) -> InstalledRuntime | None:
    finder = _RuntimeFinder(name, root, with_variants=False)
    finder.search_cache()
    series = Versions.series(tuple(map(int, wanted.split("."))))
    return next((each for each in finder.newest_first() if series.holds(each.numbers)), None)


def _install_with_uv(uv: str, wanted: str, progress: Progress, root: Path | None) -> None:
    folder = cache_folder(_UV) / f"python-{wanted}"
    # Variables, since old releases refuse the options that keep it out of the user's `bin`.
    variables = {"UV_PYTHON_INSTALL_DIR": str(folder), "UV_PYTHON_INSTALL_BIN": "0", "UV_PYTHON_INSTALL_REGISTRY": "0"}
    run = InstallerRun(_UV, [uv, "python", "install", f"cpython@{wanted}"], variables)
    fill(folder, [run], f"python {wanted}", progress, root)
