"""A machine with only the runtimes that a test puts there."""

import os
import re
import shutil


def empty_home(folder, monkeypatch):
    (folder / "bin").mkdir(parents=True)
    for name in list(os.environ):
        if re.match(r"(?:PYENV|UV|MISE|ASDF|NVM|FNM|VOLTA|NODENV|GOENV|RUSTUP|CONDA|MAMBA|XDG)_", name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", str(folder / "bin"))
    return folder


def script(file, body=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{body}\n")
    file.chmod(0o755)
    return file


def place(program, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(program, file)
