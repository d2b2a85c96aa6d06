"""The edit of a configuration, the reading of given commands, and the hiding of values."""

from types import SimpleNamespace

import pytest

from auditor.ecosystems.node.recovery import _newer_npm
from auditor.ecosystems.python.recovery.requests import requirement_of
from auditor.ecosystems.recovering import Era
from auditor.ecosystems.replaying import ReplayStep, StepKind
from auditor.model.facts import Pin
from auditor.model.packages import Dependency
from auditor.model.spans import Source, Span
from auditor.recover.configuring import with_verify_table
from auditor.recover.given_steps import read_given, undated
from auditor.recover.hiding import HiddenValues
from auditor.repository.configuration import table_of
from auditor.repository.decoding import decode
from auditor.verify.plan import GIVEN

OWN, PYPROJECT = ".repro-audit.toml", "pyproject.toml"
TABLE = {"setup": ['echo "é" \\ done', "true"], "variables": {"SHOP": "localhost"}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "text"),
    [
        (OWN, "version = 1 # mine"),
        (OWN, "[verify] # mine"),
        (OWN, '[verify]\nruns = 3 # mine\n[tiers]\nend-of-life = "high"\n'),
        (OWN, '[verify]\nsetup = [\n  "a",\n] # mine\nvariables.OTHER = "1"\n'),
        (OWN, '# mine\n[[exceptions]]\nrule = "end-of-life"\nreason = "Later."\n'),
        (PYPROJECT, '[tool.repro-audit]\nfail-on = "high" # mine\n[tool.other]\nkey = 1\n'),
        (PYPROJECT, "[tool.repro_audit.verify]\nruns = 3 # mine\n"),
    ],
)
def test_a_configuration_keeps_its_settings_comments_and_form(path, text, line_end, encoding):
    old = f"\n{text}".replace("\n", line_end)
    new = with_verify_table(path, old.encode(encoding), TABLE)
    before, after = (table_of(Source(path, decode(each))) for each in (old.encode(), new))
    was = before.value.pop("verify", {})
    assert after.value.pop("verify") == was | TABLE | {"variables": was.get("variables", {}) | TABLE["variables"]}
    assert (after.value, "# mine" in decode(new)) == (before.value, True)
    assert new.decode(encoding) == decode(new).replace("\n", line_end)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (OWN, "verify = { runs = 3 }\n"),
        (OWN, "verify.runs = 3\n"),
        (PYPROJECT, '[tool]\nrepro-audit = { fail-on = "high" }\n'),
        (PYPROJECT, 'note = """\n[tool.repro-audit.verify]\n"""\n[tool.repro-audit]\n'),
    ],
)
def test_a_form_with_no_safe_place_is_left_alone(path, text):
    assert with_verify_table(path, text.encode(), TABLE) is None


def given(text):
    return read_given([ReplayStep(StepKind.INSTALL, text, GIVEN)])


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("python3 -m pip install 'web<2'", [("INSTALL", "pip install web<2")]),
        ("uv pip install -r a.txt", [("INSTALL", "uv pip install -r a.txt")]),
        ("npm ci && npm run build", [("INSTALL", "npm ci"), ("PREPARE", "npm run build")]),
        ("npm install -g gulp", [("ADD", "npm install -g gulp")]),
        ("yarn --frozen-lockfile", [("INSTALL", "yarn --frozen-lockfile")]),
        ("make install", [("PREPARE", "make install")]),
        ("echo 'a && b'", [("PREPARE", "")]),
    ],
)
def test_given_commands_are_told_apart(text, parts):
    assert [(each.kind.name, " ".join(each.argv)) for each in given(text)] == parts
    assert undated(given(text)) == []


@pytest.mark.parametrize("text", ["cd site && npm ci", 'pip install "$NAME"', "A=1 pip install a", "npm ci || true"])
def test_an_install_that_needs_a_shell_stays_whole_and_is_known_as_undated(text):
    assert [each.text for each in undated(given(text))] == [text]


def test_values_are_hidden_in_prose_alone():
    report = {"log": ["no postgres", "cut at swordfish-a..."], "packages": {"postgres": "1"}, "directory": "postgres"}
    hidden = HiddenValues(["postgres", "swordfish-and-chips", "at"]).data(report)
    assert hidden == report | {"log": ["no ***", "cut at ***..."]}


@pytest.mark.parametrize(("spec", "expected"), [(">=1.2<2.0", "web>=1.2,<2.0"), (">=1.2,<2.0", "web>=1.2,<2.0")])
def test_a_range_with_no_comma_is_spelled_as_uv_reads_it(spec, expected):
    assert requirement_of(Dependency("web", spec, Pin.RANGE, Span("pyproject.toml"))) == expected


@pytest.mark.parametrize(
    ("node", "is_too_old"), [("8.10.0", True), ("8.17.0", False), ("10.15.3", True), ("12.0.0", False)]
)
def test_an_npm_that_knows_no_day_is_replaced_first(node, is_too_old):
    context = SimpleNamespace(project=SimpleNamespace(directory=""))
    steps = [each.text for each in _newer_npm(context, Era(node, None))]
    assert steps == (["npm install --global npm@6"] if is_too_old else [])
