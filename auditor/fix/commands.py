"""Turns an install into its strict form, and a runner's label into a release."""

import re
import shlex
from difflib import SequenceMatcher

from auditor.fix.workbench import Workbench
from auditor.model.commands import Command
from auditor.model.edits import CannotFixError, Edit
from auditor.model.findings import Finding
from auditor.model.installs import LockUse, ProjectInstall
from auditor.model.packages import Disagreement
from auditor.model.prose import code


def make_strict(bench: Workbench, finding: Finding) -> list[Edit]:
    install, command = bench.facts_at(ProjectInstall, finding)[0], bench.facts_at(Command, finding)[0]
    if install.use is not LockUse.MAY_REWRITE or not install.strict:
        raise CannotFixError(install.advice.text)
    if not bench.will_lock and any(each.lock == install.lock for each in bench.inventory.all(Disagreement)):
        raise CannotFixError(f"{code(install.lock)} is stale, so a strict install would fail. Add `--lock`.")
    strict, source, edits = shlex.split(install.strict), bench.source(finding.span.path), []
    for kind, first, last, start, end in SequenceMatcher(None, command.argv, strict, autojunk=False).get_opcodes():
        if kind == "equal":
            continue
        # The word that is replaced, or the one beside which the new words go.
        index = max(first - 1, 0) if kind == "insert" else first
        if last - first > 1 or (
            bench.written(command.written[index].span()) != command.argv[index] and (kind != "insert" or not first)
        ):
            raise CannotFixError("The command is put together from variables, or is not written as plain words.")
        (left, right), words = bench.offsets(command.written[index].span()), " ".join(strict[start:end])
        if kind == "insert":
            edits.append(
                Edit.at(source, right, right, " " + words) if first else Edit.at(source, left, left, words + " ")
            )
        else:
            edits.append(Edit.at(source, left - (kind == "delete" and source.text[left - 1] == " "), right, words))
    return edits


def name_runner(bench: Workbench, finding: Finding) -> list[Edit]:
    """Every mention in the workflow changes, so that conditions on the label keep their meaning."""
    if "<" in finding.advice.result:
        raise CannotFixError("It is not known which releases this runner has.")
    source = bench.source(finding.span.path)
    mentions = re.finditer(
        rf"(?<!\S)#[^\n]*|(?<![\w-])({re.escape(finding.component)})(?![\w-])", source.text, re.IGNORECASE
    )
    return [Edit.at(source, *each.span(), finding.advice.result) for each in mentions if each[1]]
