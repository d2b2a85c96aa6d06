"""The programs of this machine that a replay may use, and the folders that the sandbox must show for them."""

import os
import re
import shlex
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec import Struct, field

from auditor.repository.programs import find_program
from auditor.verify.installing import is_inside
from auditor.verify.runtime_layouts import LAYOUTS
from auditor.verify.runtimes import InstalledRuntime, installed_runtimes

OWN_PYTHON = os.path.realpath(getattr(sys, "_base_executable", sys.executable))

_FROM_THE_VIRTUAL_ENVIRONMENT = ("pip", "pip3", "pytest")
_PARTS_OF_A_PREFIX = ("bin", "lib", "lib64", "include", "ssl", "pyvenv.cfg")
# Not the whole of it: a base environment has the user's settings, tokens and other environments.
_PARTS_OF_A_CONDA_PREFIX = ("share", "libexec", "compiler_compat", "*-conda*-linux-gnu", "go")
_GLOBAL_PACKAGES = ("lib/python*/*-packages", "lib/node_modules/*")
_NODE_PACKAGE_MANAGERS = ("npm", "corepack", "pnpm", "yarn")
_LAST_NODE_WITH_NPM_6 = 14
_FIRST_NODE_WITH_EXTRA_CERTIFICATES = 8


class Toolchain(Struct):
    programs: dict[str, str] = field(default_factory=dict)
    """The real file of each, by name."""
    versions: dict[str, str] = field(default_factory=dict)
    """Of the runtimes among them."""
    variables: dict[str, str] = field(default_factory=dict)
    """What the runtimes need, in set-up and in checks."""
    visible: set[str] = field(default_factory=set)
    """The files and folders to show in the sandbox."""
    prefixes: set[Path] = field(default_factory=lambda: {Path("/usr"), Path("/usr/local")})
    """The installation prefixes that the sandbox sees."""
    prefixes_with_needed_packages: set[Path] = field(default_factory=set)

    @property
    def hidden(self) -> list[str]:
        """Packages that were installed for the whole machine, which would mask an undeclared dependency."""
        folders: list[Path] = []
        for prefix in self.prefixes - self.prefixes_with_needed_packages:
            for pattern in _GLOBAL_PACKAGES:
                folders += prefix.glob(pattern)
        return sorted(str(folder) for folder in folders if self._can_hide(folder))

    def _can_hide(self, folder: Path) -> bool:
        is_real_folder = folder.is_dir() and os.path.realpath(folder) == str(folder)
        holds_a_program = any(Path(file).is_relative_to(folder) for file in self.programs.values())
        is_other_npm = folder.name == "npm" and "npm" in self.programs
        return is_real_folder and not holds_a_program and (is_other_npm or folder.name not in _NODE_PACKAGE_MANAGERS)

    def show_prefix(self, program: str) -> Path:
        """Shows the parts of a program's prefix that it needs. The whole prefix may be a home folder."""
        prefix = Path(program).parent.parent
        self.prefixes.add(prefix)
        self.visible.update(str(prefix / part) for part in _PARTS_OF_A_PREFIX if (prefix / part).exists())
        if (prefix / "conda-meta").is_dir():
            self.visible.update(str(each) for part in _PARTS_OF_A_CONDA_PREFIX for each in prefix.glob(part))
        return prefix

    def use(self, runtime: InstalledRuntime, root: Path) -> None:
        """Takes a runtime with the programs that belong to it."""
        layout = LAYOUTS[runtime.name]
        self.versions[runtime.name] = runtime.version
        self.programs[layout.programs[0]] = runtime.program
        self.visible.add(runtime.program)
        prefix = self.show_prefix(runtime.program)
        for name in layout.companions:
            if (file := prefix / "bin" / name).is_file():
                self.add_program(name, os.path.realpath(file))
        if runtime.name == "python":
            self.programs[f"python{runtime.numbers[0]}"] = runtime.program
        elif runtime.name == "node":
            self._use_node(prefix, runtime.numbers[0], root)
        elif runtime.name == "go":
            self._use_go(prefix)
        elif runtime.name == "rust":
            self.visible.add(str(prefix / "libexec"))

    def _use_node(self, prefix: Path, major: int, root: Path) -> None:
        if (prefix / "include/node/common.gypi").is_file():
            # Otherwise node-gyp downloads the headers.
            self.variables["npm_config_nodedir"] = str(prefix)
            if (prefix / "include/uv.h").is_file():
                # conda-forge builds Node against libraries of its own, whose headers node-gyp does not look for.
                self.variables["CPPFLAGS"] = shlex.join(["-idirafter", str(prefix / "include")])
        if major > _LAST_NODE_WITH_NPM_6:
            return
        # As root, it skips a project's own scripts with no more than a warning.
        self.variables["npm_config_unsafe_perm"] = "true"
        # Its node-gyp fails on Python 3.11, and before Node 10 on any Python 3.
        limit = (3, 11) if major >= 10 else (3,)
        pythons = [each for each in installed_runtimes("python", root) if (2, 7) <= each.numbers < limit]
        if pythons:
            self.show_prefix(pythons[-1].program)
            self.variables["npm_config_python"] = pythons[-1].program
        certificates = os.path.realpath(os.environ.get("SSL_CERT_FILE", ""))
        if major < _FIRST_NODE_WITH_EXTRA_CERTIFICATES and os.path.isfile(certificates):
            self.visible.add(certificates)
            self.variables["npm_config_cafile"] = certificates

    def _use_go(self, prefix: Path) -> None:
        """It would otherwise fetch another version where `go.mod` names one."""
        root = next((each for each in (prefix, prefix / "go") if (each / "src/runtime").is_dir()), None)
        self.variables["GOTOOLCHAIN"] = "local"
        if root:
            self.visible.add(str(root))
            self.variables["GOROOT"] = str(root)
        if (prefix.parent / "conda-meta").is_dir() and os.path.exists("/usr/bin/gcc"):
            # conda-forge's build asks for a compiler of its own, and turns cgo off without it.
            self.variables |= {"CC": "gcc", "CXX": "g++", "CGO_ENABLED": "1"}

    def add_program(self, name: str, file: str) -> None:
        """A script also needs the package that it is part of, or the interpreter that has its packages."""
        self.programs[name] = file
        self.visible.add(file)
        if (Path(file).parent.parent / "conda-meta").is_dir():
            # Its libraries are in its environment.
            self.show_prefix(file)
        if node_package := re.match(r".*/node_modules/(?:@[^/]+/)?[^/]+", file):
            self.visible.add(node_package[0])
        elif python := _python_in_shebang(file):
            self.prefixes_with_needed_packages.add(self.show_prefix(python))
            self.show_prefix(os.path.realpath(python))


def toolchain_with(runtimes: Mapping[str, InstalledRuntime], names: Collection[str], root: Path) -> Toolchain:
    """The chosen runtimes, and whichever of the other named programs are on PATH."""
    tools = Toolchain()
    tools.show_prefix(OWN_PYTHON)
    settled = set(_FROM_THE_VIRTUAL_ENVIRONMENT)
    for runtime in runtimes.values():
        tools.use(runtime, root)
        # Node 4 has npm and no npx. Only a runtime that came with none of its companions takes those on PATH.
        companions = LAYOUTS[runtime.name].companions
        if not tools.programs.keys().isdisjoint(companions):
            settled.update(companions)
    for name in sorted(set(names) - {*tools.programs, *settled}):
        file = find_program(name, root)
        if file and not is_inside(file, root):
            tools.add_program(name, os.path.realpath(file))
    return tools


def _python_in_shebang(file: str) -> str:
    with open(file, "rb") as stream:
        match = re.match(rb"#!(/\S*python[\d.]*)", stream.read(256))
    return os.fsdecode(match[1]) if match else ""
