"""Programs from conda-forge, each in a prefix of its own in the user's cache."""

import re
from pathlib import Path

from auditor.model.errors import UsageError
from auditor.model.prose import code
from auditor.repository.programs import find_program
from auditor.verify.installing import InstallerRun, Progress, cache_folder, complete_folders, fill, is_plain_version

CHANNEL = "conda-forge"
INSTALLERS = ("micromamba", "mamba", "conda")


def version_in(prefix: Path, package: str) -> str:
    """Of a package in any conda prefix. Empty if it is not there."""
    for record in prefix.glob(f"conda-meta/{package}-*-*.json"):
        name, version, _ = record.name.rsplit("-", 2)
        if name == package:
            return version
    return ""


def installed(package: str, root: Path | None = None) -> list[Path]:
    """The prefixes that `install` has made for a package, newest version first. `root` is the audited folder."""
    found = [each for each in complete_folders(CHANNEL, root) if each.name.rpartition("-")[0] == package]
    return sorted(found, key=lambda each: list(map(int, re.findall(r"\d+", version_in(each, package)))), reverse=True)


def can_install(root: Path | None = None) -> bool:
    return any(find_program(name, root) for name in INSTALLERS)


def install(package: str, version: str, progress: Progress, root: Path | None = None) -> Path:
    """The prefix with the newest release of a series, such as `16`, or of all if `version` is empty.

    One that is there already is kept. Raises UsageError with the cause.
    """
    if version and not is_plain_version(version):
        raise UsageError(f"{code(version)} is not a version of {package}. Write digits and dots.")
    prefix = cache_folder(CHANNEL) / f"{package}-{version or 'newest'}"
    if prefix in installed(package, root):
        return prefix
    what = f"{package} {version}".strip()
    arguments = ["create", "--yes", "--override-channels", "--channel", CHANNEL, "--prefix", str(prefix)]
    arguments.append(f"{package}={version}" if version else package)
    # The prefix is ours, and does not belong in the user's list of environments.
    variables = {"CONDA_REGISTER_ENVS": "false"}
    installers = [
        InstallerRun(name, [program, *arguments], variables)
        for name in INSTALLERS
        if (program := find_program(name, root))
    ]
    if not installers:
        raise UsageError(f"Installing {what} needs micromamba, mamba or conda, and none is on PATH.")
    fill(prefix, installers, what, progress, root)
    return prefix
