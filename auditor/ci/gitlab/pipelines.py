"""GitLab pipelines: their jobs, with what they inherit."""

import re
from collections.abc import Iterator
from itertools import islice, product

from auditor.ci.gitlab.includes import IncludeTree, follow_includes, integration, remote_include, unresolved_part
from auditor.model import shell
from auditor.model.commands import CHECKOUT
from auditor.model.jobs import CiSystem, Container, Job, JobCache, Obstacle, Pipeline, RunnerLabel, Step, UnresolvedPart
from auditor.model.patterns import regex
from auditor.model.spans import Span, Value
from auditor.platforms.shared import defined, texts_of
from auditor.repository.files import Repository
from auditor.syntax.nodes import Node
from auditor.syntax.variables import expand, is_known
from auditor.syntax.yaml import TaggedList

_GITLAB = CiSystem("GitLab", "key: {{files: [{}]}}", runners_since="0.2.0")
_ROOT_NAME = regex(r"(?:.*\.)?gitlab-ci(?:[-.].*)?\.ya?ml")
_NOT_JOBS = frozenset(
    "default include stages variables workflow spec image services cache before_script after_script".split()
)
_INPUT = regex(r"\$\[\[\s*inputs\.([\w-]+)[^\]]*\]\]")
# GitLab's own limits are 11 levels of `extends`, 10 of `!reference` and 200 jobs in a matrix.
_MAX_LEVELS = 11
_MAX_MATRIX = 200


def parse(repository: Repository) -> Iterator[Pipeline]:
    included: set[str] = set()
    roots = repository.matching(_ROOT_NAME.fullmatch)
    for path in sorted(roots, key=lambda path: (path != ".gitlab-ci.yml", path)):
        if path not in included:
            tree = follow_includes(repository, path)
            included.update(file.path for file in tree.files)
            yield _GitLabParser(tree).pipeline(path)


class _GitLabParser:
    def __init__(self, tree: IncludeTree) -> None:
        self._tree = tree

    def pipeline(self, path: str) -> Pipeline:
        shared = self._variables(self._top("variables"), {"CI_PROJECT_DIR": Value(CHECKOUT), "CI": Value("true")})
        entries = self._tree.entries
        return Pipeline(
            _GITLAB,
            path,
            tuple(self._job(name, shared) for name in self._job_names() or ["default"]),
            includes=tuple(include for entry in entries if (include := remote_include(entry, shared))),
            files=tuple(self._tree.files),
            integrations=tuple(map(integration, entries)),
            unresolved=(*filter(None, map(unresolved_part, entries)), *dict.fromkeys(self._defined_elsewhere())),
        )

    def _job_names(self) -> list[str]:
        names = dict.fromkeys(name for root in self._tree.roots for name in root.keys() if name not in _NOT_JOBS)
        extended = {base for name in names for part in self._top(name) for base in part["extends"].texts()}
        # A hidden job that nothing here extends is offered to other pipelines.
        return [name for name in names if not (name.startswith(".") and name in extended)]

    def _top(self, key: str) -> list[Node]:
        return [root[key] for root in self._tree.roots if root[key]]

    def _lineage(self, name: str) -> list[Node]:
        """The definitions of a job and of what it extends, the winning one first."""
        lineage, waiting, seen = [], [name], set()
        while waiting:
            if (name := waiting.pop()) not in seen:
                seen.add(name)
                lineage += self._top(name)
                waiting += next((part["extends"].texts() for part in self._top(name) if part["extends"]), [])
        return [part for part in lineage if part.is_mapping]

    def _resolve(self, node: Node) -> Node:
        """What a `!reference` points to."""
        for _ in range(_MAX_LEVELS):
            if not isinstance(node.value, TaggedList) or not (route := node.texts()):
                break
            targets = self._lineage(route[0]) or self._top(route[0])
            for key in route[1:]:
                targets = [target[key] for target in targets if target[key]]
            node = targets[0] if targets else node["missing"]
        return node

    def _flatten(self, node: Node) -> list[Node]:
        flat, waiting, seen = [], [node], set()
        while waiting:
            node = self._resolve(waiting.pop())
            if not node.is_list:
                flat += node.each()
            elif id(node.value) not in seen:
                seen.add(id(node.value))
                waiting += reversed(node.each())
        return flat

    def _variables(self, sections: list[Node], inherited: dict[str, Value]) -> dict[str, Value]:
        nodes = {name: node for section in reversed(sections) for name, node in self._resolve(section).items()}
        own = {name: self._resolve(node["value"] if node.is_mapping else node) for name, node in nodes.items()}
        # An empty value is a blank for whoever starts the pipeline to fill in.
        return inherited | {
            name: Value(self._with_inputs(node.text), (node.span,)) for name, node in own.items() if node.text
        }

    def _with_inputs(self, text: str) -> str:
        return _INPUT.sub(lambda match: self._tree.inputs.get(match[1], Value("${input}")).text, text)

    def _job(self, name: str, shared: dict[str, Value]) -> Job:
        lineage = self._lineage(name)

        def setting(key: str) -> list[Node]:
            holders = [*lineage, *self._top("default"), *self._tree.roots]
            return next((self._flatten(holder[key]) for holder in holders if key in holder), [])

        written = self._variables([part["variables"] for part in lineage], shared)
        matrix = _matrix(setting("parallel"))
        legs = [_expand_all(written | row) for row in matrix or [{}]]
        shells = []
        if setting("script") and not name.startswith("."):
            shells = [[*setting("before_script"), *setting("script")], setting("after_script")]
        images = [(entry, key == "services") for key in ("image", "services") for entry in setting(key)]
        steps = [step for variables in legs for lines in shells for step in _scripts(lines, texts_of(variables))]
        # `run` takes the place of all three scripts, and each of its entries has a shell of its own.
        entries = [] if shells or name.startswith(".") else self._run_entries(lineage)
        for variables, entry in product(legs, entries):
            steps += _scripts(self._flatten(entry["script"]), texts_of(self._variables([entry["env"]], variables)))
        return Job(
            name,
            tuple(steps),
            runners=tuple(label for tag in setting("tags") for label in self._runner_labels(tag, legs)),
            images=tuple(self._container(*image, variables) for variables in legs for image in images),
            matrix=tuple(map(texts_of, matrix)),
            variables=texts_of(written),
            caches=tuple(_cache(each) for each in setting("cache") if each["paths"]),
            environments=tuple(each.text or each["name"].text for each in setting("environment")),
            since="0.2.0" if entries else "",
        )

    def _run_entries(self, lineage: list[Node]) -> list[Node]:
        return next((self._flatten(part["run"]) for part in lineage if "run" in part), [])

    def _defined_elsewhere(self) -> Iterator[UnresolvedPart]:
        """The entries of `run` that name a step in place of a script."""
        for name in self._job_names():
            for entry in self._run_entries(self._lineage(name)):
                if reference := entry["step"] or entry["func"]:
                    yield UnresolvedPart(Obstacle.STEP_DEFINITION, reference.span, reference.text)

    def _runner_labels(self, tag: Node, legs: list[dict[str, Value]]) -> list[RunnerLabel]:
        texts = dict.fromkeys(expand(self._with_inputs(tag.text), variables).text for variables in legs)
        return [RunnerLabel(text, tag.span, host="GitLab") for text in texts if text and is_known(text)]

    def _container(self, entry: Node, is_service: bool, variables: dict[str, Value]) -> Container:
        node = self._resolve(entry["name"]) if entry.is_mapping else entry
        image = expand(self._with_inputs(node.text), variables)
        if not is_service:
            return Container(image, node.span)
        # A service gets the job's variables too, and host names that are made from its image's.
        given = self._variables([entry["variables"]], variables)
        name = re.sub(r":[^/]*", "", image.text.partition("@")[0])
        aliases = expand(entry["alias"].text, variables).text.replace(",", " ").split()
        return Container(
            image,
            node.span,
            is_service=True,
            hosts=tuple(dict.fromkeys((*aliases, name.replace("/", "-"), name.replace("/", "__")))),
            variables=tuple((key, expand(value.text, variables).text) for key, value in given.items()),
            command=shell.join(expand(word, variables).text for word in entry["command"].texts()),
        )


def _cache(cache: Node) -> JobCache:
    key = cache["key"]
    hashed = (*key["files"].texts(), *key["files_commits"].texts())
    return JobCache(
        tuple(cache["paths"].texts()),
        Span.at_line(cache.span.path, (key or cache["paths"]).key_span.line),
        hashed,
        is_per_commit=re.search(r"CI_(?:COMMIT_(?:SHORT_)?SHA|PIPELINE_I+D|JOB_ID)", key.text) is not None,
        has_unknown_key=re.search(r"\$\{?(?!CI_)[A-Za-z\[]", key.text + " ".join(hashed)) is not None,
    )


def _matrix(parallel: list[Node]) -> list[dict[str, Value]]:
    entries = [entry for node in parallel for entry in node["matrix"].each()]
    rows = (
        {key: defined(node, {}) for key, node in zip(entry.keys(), choice, strict=True)}
        for entry in entries
        for choice in product(*(axis.each() for axis in entry.values()))
    )
    return list(islice(rows, _MAX_MATRIX))


def _expand_all(written: dict[str, Value]) -> dict[str, Value]:
    """Variables may refer to each other in any order."""
    variables = written
    for _ in range(3):
        expanded = {name: expand(value.text, variables) for name, value in variables.items() if "$" in value.text}
        variables = variables | {
            name: Value(value.text, (*written[name].definitions, *value.definitions))
            for name, value in expanded.items()
            if name not in written[name].text
        }
    return variables


def _scripts(lines: list[Node], variables: dict[str, str]) -> Iterator[Step]:
    """The lines of a job share one shell. Those that come from another file form a step of their own."""
    for source in dict.fromkeys(line.document.source for line in lines):
        first, *rest = (line.excerpt for line in lines if line.document.source is source)
        script = first.join(rest, "\n").sub(_INPUT, "${input}")
        yield Step(script.span(), script, variables=variables)
