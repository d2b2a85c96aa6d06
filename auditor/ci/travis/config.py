"""Travis's `.travis.yml`: its jobs, with their runtimes, variables, services, caches and releases."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from auditor.ci.travis.languages import VERSION_KEYS, Defaults, default_commands, keys_of, language_of, runtime_setups
from auditor.ci.travis.matrix import MAX_LEGS, Leg, legs_of, stage_of, system_of, variables_of
from auditor.ci.travis.phases import PHASES, deployments, provider_of, scripts_of
from auditor.ci.travis.services import services_of
from auditor.ci.travis.settings import Configuration, Settings, load_configuration, text_of
from auditor.model.commands import CHECKOUT
from auditor.model.groups import grouped
from auditor.model.jobs import (
    CiSystem,
    Integration,
    Job,
    JobCache,
    Obstacle,
    Pipeline,
    RunnerLabel,
    RuntimeSetup,
    Step,
    UnresolvedPart,
)
from auditor.model.patterns import regex
from auditor.model.spans import Excerpt, Span, Value
from auditor.platforms.shared import texts_of
from auditor.repository.files import Repository
from auditor.syntax.nodes import Node
from auditor.syntax.variables import expand
from auditor.syntax.yaml import parse_yaml

_PATH = ".travis.yml"
_TRAVIS = CiSystem("Travis CI", cache_key_form="", since="0.3.0", is_often_left_behind=True)
_GIVEN = {"TRAVIS": "true", "TRAVIS_BUILD_DIR": CHECKOUT}
_PACKAGE_PROVIDERS = frozenset("pypi npm rubygems cargo hackage puppetforge chef_supermarket packagecloud".split())
_LOSES_A_ZERO = regex(r"[1-9]\d*\.\d+0")
_MAX_VALUE = 10_000


def parse(repository: Repository) -> Iterator[Pipeline]:
    # Travis reads no such file below the root.
    if repository.has(_PATH) and (root := repository.scan(_PATH, parse_yaml)):
        yield _TravisParser(repository, root, load_configuration(repository, _PATH, root)).pipeline()


class _TravisParser:
    def __init__(self, repository: Repository, root: Node, configuration: Configuration) -> None:
        self._repository, self._root, self._configuration = repository, root, configuration
        self._legs = legs_of(configuration.settings)
        self._shared = _expanded(variables_of(configuration.settings.get("env.global", [])), _GIVEN)
        versions = {(each.runtime, each.version) for leg in self._legs for each in self._setups(leg)}
        self._version_counts = Counter(runtime for runtime, _ in versions)

    def pipeline(self) -> Pipeline:
        configuration = self._configuration
        stages = [(each.text or each["name"].text).lower() for each in configuration.settings.get("stages", ())]
        order = {name: index for index, name in enumerate(dict.fromkeys([*stages, *map(_stage, self._legs)]))}
        legs = sorted(self._legs[:MAX_LEGS], key=lambda leg: order[_stage(leg)])
        jobs, names = [], Counter[str]()
        for alike in grouped(legs, _work).values():
            name = text_of(alike[0].settings, "name") or _stage(alike[0])
            name += " (may fail)" if alike[0].may_fail else ""
            names[name] += 1
            jobs.append(self._job(name if names[name] == 1 else f"{name} {names[name]}", alike))
        return Pipeline(
            _TRAVIS,
            _PATH,
            tuple(jobs),
            includes=tuple(configuration.includes),
            files=tuple(configuration.files),
            unresolved=(*configuration.unread, *dict.fromkeys(self._doubts())),
        )

    def _doubts(self) -> Iterator[UnresolvedPart]:
        if len(self._legs) > MAX_LEGS:
            yield UnresolvedPart(Obstacle.LARGE_MATRIX, Span(_PATH))
        # `version` turns on the parser that keeps numbers as they are written. So may a setting on the server.
        if not text_of(self._configuration.settings, "version"):
            for node in (
                each for leg in self._legs for key in keys_of(leg.settings) for each in leg.settings.get(key, ())
            ):
                if _LOSES_A_ZERO.fullmatch(node.text) and not node.is_quoted:
                    yield UnresolvedPart(Obstacle.UNQUOTED_VERSION, node.span, node.text)

    def _job(self, name: str, legs: list[Leg]) -> Job:
        first = legs[0]
        return Job(
            name,
            (self._preparation(legs), *self._scripts(legs), *_releases(first.settings)),
            runners=tuple(dict.fromkeys(self._runner(leg.settings) for leg in legs)),
            matrix=_rows(legs),
            variables=self._shared,
            caches=tuple(dict.fromkeys(cache for leg in legs for cache in _caches(leg.settings))),
            starts_clean=not any("workspaces" in leg.settings for leg in legs),
            may_fail=first.may_fail,
        )

    def _start(self, settings: Settings) -> Excerpt:
        """The place of what Travis does without being told."""
        language = next((each for each in settings.get("language", ()) if each.text), None)
        return language.excerpt if language else self._root.document.source.excerpt(0, 0)

    def _setups(self, leg: Leg) -> Iterator[RuntimeSetup]:
        return runtime_setups(self._repository, leg.settings, self._start(leg.settings).span())

    def _preparation(self, legs: list[Leg]) -> Step:
        setups = dict.fromkeys(each for leg in legs for each in self._setups(leg))
        return Step(
            self._start(legs[0].settings).span(),
            runtimes=tuple(replace(each, in_matrix=self._version_counts[each.runtime] > 1) for each in setups),
            services=tuple({each.image.text: each for leg in legs for each in services_of(leg.settings)}.values()),
            system_packages=tuple(dict.fromkeys(name for leg in legs for name in _system_packages(leg.settings))),
            is_conditional=False,
            may_write_files=bool(self._configuration.unread),
        )

    def _scripts(self, legs: list[Leg]) -> Iterator[Step]:
        # An import that is not read may give any phase its commands.
        is_partial = bool(self._configuration.unread)
        seen = set()
        for leg in legs:
            defaults = Defaults() if is_partial else default_commands(self._repository, leg.settings)
            variables = _expanded(leg.variables, self._shared | _leg_variables(leg.settings))
            if (form := (defaults, tuple(variables.items()))) not in seen:
                seen.add(form)
                for script in scripts_of(leg.settings, defaults, self._start(leg.settings)):
                    yield Step(script.span(), script, variables=variables, is_conditional=leg.may_fail or is_partial)

    def _runner(self, settings: Settings) -> RunnerLabel:
        system, release = system_of(settings), text_of(settings, "dist").lower()
        if system == "linux" and release:
            return RunnerLabel(f"linux {release}", settings["dist"][0].span, host=_TRAVIS.name)
        named, label = settings.get("os"), "macos" if system == "osx" else system
        return RunnerLabel(label, named[0].span if named else self._start(settings).span(), host=_TRAVIS.name)


def _stage(leg: Leg) -> str:
    return stage_of(leg.settings)


def _work(leg: Leg) -> object:
    """Legs that do the same work are one job with a matrix."""
    settings = leg.settings
    lines = tuple(tuple(each.span for each in settings.get(phase, ())) for phase in PHASES)
    return _stage(leg), text_of(settings, "name"), language_of(settings), leg.may_fail, lines


def _rows(legs: list[Leg]) -> tuple[dict[str, str], ...]:
    """What tells the legs apart."""
    rows = [
        {"os": system_of(leg.settings)}
        | {key: text_of(leg.settings, key) for key in keys_of(leg.settings)}
        | leg.variables
        for leg in legs
    ]
    varied = {key for row in rows for key in row if row[key] != rows[0].get(key)}
    varied |= {key for row in rows for key in rows[0].keys() - row.keys()}
    return tuple({key: row[key] for key in row if key in varied} for row in rows) if varied else ()


def _leg_variables(settings: Settings) -> dict[str, str]:
    given = {"TRAVIS_OS_NAME": system_of(settings)}
    for key in (each for each in keys_of(settings) if text_of(settings, each)):
        given["BUNDLE_GEMFILE" if key == "gemfile" else VERSION_KEYS[key].variable] = text_of(settings, key)
    return given


def _expanded(written: dict[str, str], before: dict[str, str]) -> dict[str, str]:
    """Travis exports them in order, so each may use those before it."""
    values = {name: Value(text) for name, text in before.items()}
    for name, text in written.items():
        value = expand(text, values)
        values[name] = value if len(value.text) <= _MAX_VALUE else Value(f"${name}")
    return texts_of(values)


def _system_packages(settings: Settings) -> list[str]:
    key = {"linux": "addons.apt.packages", "osx": "addons.homebrew.packages"}.get(system_of(settings), "")
    return [name.partition("=")[0] for each in settings.get(key, ()) for name in each.text.split()]


def _caches(settings: Settings) -> Iterator[JobCache]:
    """No file is ever part of the key. A cache that is named by its tool is Travis's own to manage."""
    return (JobCache((each.text,), each.span) for each in settings.get("cache.directories", ()) if each.text)


def _releases(settings: Settings) -> Iterator[Step]:
    for provider in map(provider_of, deployments(settings)):
        name = provider.text.lower()
        yield Step(provider.span, integration=Integration(name, provider.span, name in _PACKAGE_PROVIDERS))
