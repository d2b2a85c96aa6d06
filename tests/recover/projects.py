"""Small projects that were last touched on one day, and `recover` as a user runs it."""

import json
import os
from unittest.mock import patch

import jsonschema

from tests.support import ROOT, closed, commit, git, run

LAST_TOUCHED = "2021-01-15"
BROKEN = "2023-09-30"
RECORD = ".repro-audit-replay.json"
SCHEMA = closed(json.loads((ROOT / "auditor/recover/report.schema.json").read_text()))


def commit_on(day, root, files=()):
    with patch.dict(os.environ, dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{day}T12:00:00Z")):
        return commit(root, files)


def old_project(tmp_path, files):
    return commit_on(LAST_TOUCHED, tmp_path / "repo", files)


def unit_tests(imports, *bodies):
    methods = "".join(f"    def test_{number}(self): {body}\n" for number, body in enumerate(bodies or ["pass"]))
    return {"test_shop.py": f"import unittest, {imports}\nclass Shop(unittest.TestCase):\n{methods}"}


def node_files(dependencies, test='require("web");'):
    manifest = {"name": "shop", "private": True, "scripts": {"test": "node test.js"}, "dependencies": dependencies}
    return {"package.json": json.dumps(manifest, indent=2) + "\n", "test.js": test}


def publish_broken_transitive(index, language):
    """`web` needs any `urls`, and the second major release of that lacks what it uses."""
    uses, defines = {
        "python": ("from urls import quote\n", "quote = str\n"),
        "node": ('require("urls").quote();', "exports.quote = String;"),
    }[language]
    index.publish("web", "1.0.0", ["urls"], code=uses)
    index.publish("urls", "1.0.0", code=defines).publish("urls", "1.1.0", day="2022-05-05", code=defines)
    index.publish("urls", "2.0.0", day=BROKEN).publish("urls", "2.1.0", day="2024-03-03")


def recover(root, *arguments):
    result = run("recover", root, "--format", "json", *arguments)
    assert result.code in (0, 1), result.err
    jsonschema.validate(result.json, SCHEMA)
    assert (result.json.get("result") == "not-recovered") == (result.code == 1)
    print(result.err)
    return result.json


def refusal(root, *arguments):
    result = run("recover", root, *arguments)
    assert result.code == 2, result.err
    return result.err.splitlines()[-1]


def culprits(report):
    return [(each["name"], each["version"], each["confirmed"]) for each in report["culprits"]]


def changed(root):
    return sorted(line.split()[-1] for line in git(root, "status", "--porcelain", "--ignored").splitlines())


def series(runtime):
    return ".".join(map(str, runtime.numbers[: 2 if runtime.name == "python" else 1]))


def has_note(report, *phrases):
    return any(all(phrase in note for phrase in phrases) for note in report["notes"])
