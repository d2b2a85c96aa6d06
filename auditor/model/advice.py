"""Writes a fix as advice. This is the only code that puts a command together for a shell.

A command is one printable line with no backtick and no secret, which every format can show unchanged.
"""

import re
from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from auditor.model import paths, shell
from auditor.model.edits import Append, FixStep, Run
from auditor.model.fixes import Fix
from auditor.model.prose import advised_line
from auditor.model.redaction import redact_name


class Shell(StrEnum):
    SH = "sh"
    POWERSHELL = "powershell"


class Advice(Struct, frozen=True):
    """A fix as reports and templates show it."""

    text: str
    command: str
    """To be run from the audited root."""
    result: str

    @property
    def action(self) -> str:
        """All of it, for the formats that have one field."""
        sentences = [self.text]
        if self.command:
            sentences.append(f"Run `{self.command}`.")
        if self.result:
            sentences.append(f"Write `{advised_line(self.result)}`.")
        return " ".join(sentences)


def advice_for(fix: Fix, dialect: Shell) -> Advice:
    return Advice(fix.text, command_line(fix.steps, dialect), fix.result)


def command_line(steps: Sequence[FixStep], dialect: Shell) -> str:
    if dialect is Shell.POWERSHELL:
        return _powershell_line(steps)
    return _sh_line(steps)


def _by_folder(steps: Sequence[FixStep]) -> list[tuple[str, list[FixStep]]]:
    """Neighbours that work in the same folder. A file is written from the folder of the program before it."""
    folder = next((step.cwd for step in steps if isinstance(step, Run)), "")
    groups: list[tuple[str, list[FixStep]]] = []
    for step in steps:
        if isinstance(step, Run):
            folder = step.cwd
        if not groups or groups[-1][0] != folder:
            groups.append((folder, []))
        groups[-1][1].append(step)
    return groups


def _sh_line(steps: Sequence[FixStep]) -> str:
    parts = []
    for folder, same in _by_folder(steps):
        commands = " && ".join(_sh_step(step, folder) for step in same)
        parts.append(f"(cd {_sh_word(shell.operand(folder))} && {commands})" if folder else commands)
    return " && ".join(parts)


def _sh_step(step: FixStep, folder: str) -> str:
    if isinstance(step, Run):
        settings = [f"{name}={_sh_word(value)}" for name, value in step.env]
        command = " ".join([*settings, *map(_sh_word, step.argv)])
        return f"{_sh_step(step.stdin, folder)} | {command}" if step.stdin else command
    file = _sh_word(shell.operand(paths.relative(step.path, folder)))
    if isinstance(step, Append):
        return f"printf '%s\\n' {_sh_word(step.line)} >> {file}"
    if step.copy_of:
        return f"cp {_sh_word(shell.operand(paths.relative(step.copy_of, folder)))} {file}"
    return f"printf '%s\\n' {' '.join(map(_sh_word, step.lines))} > {file}"


def _sh_word(word: str) -> str:
    return shell.pasteable(shell.quote(redact_name(word)))


def _powershell_line(steps: Sequence[FixStep]) -> str:
    if all(isinstance(step, Run) and not step.cwd and not step.env for step in steps):
        return " && ".join(_powershell_step(step, "") for step in steps)
    # PowerShell has no subshell, and `&&` cannot follow `try`. These end the block at the first failure.
    statements = ["$ErrorActionPreference = 'Stop'", "$PSNativeCommandUseErrorActionPreference = $true"]
    for folder, same in _by_folder(steps):
        commands = "; ".join(_powershell_step(step, folder) for step in same)
        if folder:
            enter = f"Push-Location -LiteralPath {_powershell_word('./' + folder)}"
            commands = f"{enter}; try {{ {commands} }} finally {{ Pop-Location }}"
        statements.append(commands)
    return f"& {{ {'; '.join(statements)} }}"


def _powershell_step(step: FixStep, folder: str) -> str:
    if isinstance(step, Run):
        return _powershell_run(step)
    file = _powershell_word("./" + paths.relative(step.path, folder))
    if isinstance(step, Append):
        return f"Add-Content -LiteralPath {file} -Value {_powershell_string(step.line)}"
    if step.copy_of:
        original = _powershell_word("./" + paths.relative(step.copy_of, folder))
        return f"Copy-Item -LiteralPath {original} -Destination {file}"
    return f"Set-Content -LiteralPath {file} -Value {', '.join(map(_powershell_string, step.lines))}"


def _powershell_run(run: Run) -> str:
    command = " ".join(map(_powershell_word, run.argv))
    if command.startswith(("'", '"')):
        command = f"& {command}"
    if run.stdin:
        command = f"{_powershell_run(run.stdin)} | {command}"
    for number, (name, value) in enumerate(run.env):
        change = f"$old{number} = $env:{name}; $env:{name} = {_powershell_string(value)}"
        command = f"{change}; try {{ {command} }} finally {{ $env:{name} = $old{number} }}"
    return command


def _powershell_word(word: str) -> str:
    """Bare only where it is no number, splat or parameter, and PowerShell would not split it at a dot."""
    if word == "--%":
        # However it is quoted, PowerShell drops it and changes how the later words are passed.
        return "$(throw 'PowerShell cannot pass --% to a program')"
    word_or_option = r"(?:\./)?[A-Za-z][\w./:-]*|--?[A-Za-z][\w-]*"
    if re.fullmatch(word_or_option, word, re.ASCII) and redact_name(word) == word:
        return word
    return _powershell_string(word)


def _powershell_string(text: str) -> str:
    text = redact_name(text)
    # PowerShell takes typographic quotes for plain ones.
    fragile = f"{shell.FRAGILE}|[\u2018-\u201e]"
    if not re.search(fragile, text):
        return "'" + text.replace("'", "''") + "'"
    return '"' + re.sub(f'{fragile}|["$]', lambda found: f"$([char]{ord(found[0])})", text) + '"'


def recover_command(folder: str) -> str:
    words = ["repro-audit", "recover"]
    if folder not in ("", "."):
        words.append(shell.operand(folder))
    return shell.join(words)
