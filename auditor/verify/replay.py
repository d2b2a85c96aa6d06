"""The whole replay: several runs, the variations, and the comparison with a record."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec import Struct, field

from auditor.live.capture import host_of
from auditor.model.inventory import Inventory
from auditor.model.paths import is_under
from auditor.model.prose import code
from auditor.repository.stores import Tree
from auditor.verify.checkout import export
from auditor.verify.clock import clock_variables
from auditor.verify.conformance import against_the_lock
from auditor.verify.containers.blame import blame
from auditor.verify.containers.planning import ContainerPlan
from auditor.verify.containers.running import ContainerRunner
from auditor.verify.diagnosis import Problem, diagnose
from auditor.verify.differences import Cause, Class, Variance, classify, first_changes
from auditor.verify.plan import ReplayPlan, variations
from auditor.verify.progress import Journal
from auditor.verify.running import ReplayRun, ReplayRunner
from auditor.verify.sandbox import Sandbox
from auditor.verify.verdict import ReplayVerdict, verdict_of


class Replayed(Struct):
    runs: list[ReplayRun] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    differences: list[Variance] = field(default_factory=list)
    varied: list[str] = field(default_factory=list)
    absent_submodules: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> ReplayVerdict:
        return verdict_of(self.runs, self.problems, self.differences)


class Replay(Struct, frozen=True):
    plan: ReplayPlan
    tree: Tree
    inventory: Inventory
    uncommitted: list[str]
    is_confined: bool
    journal: Journal
    container: ContainerPlan | None = None

    def perform(self, *, varies: bool) -> Replayed:
        settings, result = self.plan.settings, Replayed()
        with tempfile.TemporaryDirectory(prefix="repro-audit-") as name, ExitStack() as stack:
            scratch = Path(os.path.realpath(name))
            result.absent_submodules = export(self.tree, scratch / "pristine", self.plan.inputs["SOURCE_DATE_EPOCH"])
            runner = self._runner(scratch, stack)
            for number in range(1, settings.runs + 1):
                self.journal.tell(f"Run {number} of {settings.runs}")
                ready = runner.set_up()
                if varies and number == settings.runs and not ready.failure:
                    runner.save()
                result.runs.append(ready if ready.failure else runner.check(ready, {}))
                if ready.failure:
                    break
                result.problems += () if self.container else self._against_the_lock(ready)
            for run in result.runs[1:] if not ready.failure else ():
                result.differences += self._between(result.runs[0], run, [])
            if varies and not ready.failure:
                self._vary(runner, ready, result)
        for run in [run for run in result.runs if run.failure][:1]:
            if isinstance(runner, ContainerRunner):
                result.problems += blame(run, runner, self.plan, self.tree, self.uncommitted)
            else:
                result.problems += diagnose(run, self.plan, self.tree, self.uncommitted)
        result.problems += self._lost_outputs(result.runs[0])
        result.problems = list({each[:2]: each for each in result.problems}.values())
        result.differences = list(dict.fromkeys(result.differences))
        return result

    def _runner(self, scratch: Path, stack: ExitStack) -> ReplayRunner | ContainerRunner:
        pristine = scratch / "pristine"
        if self.container:
            runner = ContainerRunner(self.plan, self.container, pristine, list(self.tree.blobs), self.journal)
            return stack.enter_context(closing(runner))
        plan = self.plan
        sandbox = Sandbox(
            scratch / "run", plan.tools, self.is_confined, plan.settings.timeout, servers=plan.services.servers
        )
        return ReplayRunner(plan, sandbox, pristine, self.journal)

    def _between(self, old: ReplayRun, new: ReplayRun, causes: list[Cause]) -> Iterator[Variance]:
        return classify(
            old.results, new.results, causes, self.plan.settings.variance, first_changes(old.logs, new.logs)
        )

    def _vary(self, runner: ReplayRunner | ContainerRunner, ready: ReplayRun, result: Replayed) -> None:
        def rerun(changed: dict[str, str]) -> ReplayRun:
            runner.restore()
            return runner.check(ready, changed)

        plain, unsteady, blamed = result.runs[-1], {each.subject for each in result.differences}, set()
        changes = variations(self.plan.inputs)
        if runner.can_move_clock():
            changes.append(("clock", clock_variables() or {}))
        for name, changed in changes:
            if name not in blamed:
                self.journal.tell(f"With another {name}")
                setting = code(" ".join(f"{key}={value}" for key, value in list(changed.items())[:1]))
                varied = rerun(changed)
                found = [
                    each
                    for each in self._between(
                        plain, varied, [Cause(Class.ENVIRONMENTAL, f"the {name} was changed, by {setting}")]
                    )
                    if each.subject not in unsteady
                ]
                # A coin may fall the same way twice. What depends on an input gives the same result for it again.
                again = rerun(changed) if found else varied
                chance = [each for each in self._between(varied, again, []) if each.subject not in unsteady]
                unsteady |= {each.subject for each in chance}
                result.differences += [*chance, *(each for each in found if each.subject not in unsteady)]
                blamed |= {name} if found else set()
        result.varied = list(dict.fromkeys(name for name, _ in changes))

    def _against_the_lock(self, run: ReplayRun) -> Iterator[Problem]:
        host, files = host_of(self.tree.root), self.plan.installed_files
        for each in against_the_lock(run.installations, self.plan.spaces, self.inventory, host, files):
            state = code(each.found) if each.found else "absent"
            yield Problem(each.kind.value, f"After set-up {code(each.component)} is {state}, and {each.expected}.")

    def _lost_outputs(self, run: ReplayRun) -> Iterator[Problem]:
        made = [subject.partition(" ")[2] for subject in run.results if subject.startswith("file ")]
        for glob in self.plan.settings.outputs if not run.failure else ():
            if not any(is_under(path, glob) for path in made):
                yield Problem("missing output", f"No file matches the output {code(glob)}.")
