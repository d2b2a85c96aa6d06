"""The platforms that a stage or a job runs on, by the names of its images and runners."""

import re

from auditor.model import indexed
from auditor.model.environments import BuildEnvironment
from auditor.model.obstacles import LINUX, MACOS, MUSL, SYSTEMS, WINDOWS


def platforms_of(build: BuildEnvironment) -> list[frozenset[str]]:
    """For each machine that it runs on, the platforms which that may be. Empty where a name does not tell."""
    if build.images:
        return [_of_image(each.image.text.lower()) for each in build.images]
    return [_of_runner(label.lower()) for label in build.runners]


def _of_image(image: str) -> frozenset[str]:
    if re.search(r"wine|\$", image):
        return frozenset()
    if re.search(r"servercore|nanoserver|ltsc|^winamd64/|^mcr\.microsoft\.com/(?:windows|\w+/framework/)", image):
        return WINDOWS
    # Such an image is as often a Linux that builds for Windows, with a cross compiler or with Wine.
    if "windows" in image:
        return frozenset()
    return MUSL if "alpine" in image else LINUX


def _of_runner(label: str) -> frozenset[str]:
    if hosted := re.fullmatch(r"ubuntu-(?:latest|[\d.]+)(-arm)?", label):
        return frozenset(["linux-arm64" if hosted[1] else "linux-x64"])
    for pattern, platforms in (("windows", WINDOWS), ("macos", MACOS), ("ubuntu|linux", LINUX)):
        if re.search(pattern, label):
            return platforms
    return frozenset()


def title_of(platforms: frozenset[str]) -> str:
    system = system_name(platforms)
    return f"{system} for {min(platforms).partition('-')[2]}" if len(platforms) == 1 else system


def system_name(platforms: frozenset[str]) -> str:
    if platforms == MUSL:
        return indexed.MUSL
    return next(name for name, members in SYSTEMS.items() if platforms <= members)
