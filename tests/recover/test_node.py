"""Real npm and bubblewrap, against an index on loopback whose releases have dates."""

import json

from tests.managers import runner
from tests.recover.projects import (
    BROKEN,
    LAST_TOUCHED,
    RECORD,
    changed,
    commit_on,
    culprits,
    has_note,
    node_files,
    old_project,
    publish_broken_transitive,
    recover,
    series,
)
from tests.support import commit, run, write


def locked(root):
    packages = json.loads((root / "package-lock.json").read_text())["packages"]
    return {path.rpartition("/")[2]: each["version"] for path, each in packages.items() if path}


def test_a_breaking_transitive_release_is_named_and_what_is_written_holds(tmp_path, index, node):
    publish_broken_transitive(index, "node")
    root = old_project(tmp_path, node_files({"web": "^1.0.0"}))
    report = recover(root, "--write")
    assert (report["result"], report["as_of"], report["bounds"]) == ("recovered", LAST_TOUCHED, ["urls@<2.0.0"])
    assert (culprits(report), report["culprits"][0]["released"]) == ([("urls", "2.0.0", True)], BROKEN)
    assert changed(root) == [".nvmrc", RECORD, ".repro-audit.toml", "package-lock.json"]
    assert locked(root) == {"web": "1.0.0", "urls": "1.0.0"}
    replayed = run("verify", commit(root), "--check", root / RECORD, "--format", "json")
    assert (replayed.code, replayed.json["differences"]) == (0, []), replayed.err


def test_a_lock_is_kept_where_only_the_runtime_is_wrong(tmp_path, index, node):
    root = write(tmp_path / "repo", node_files({"alpha": "^1.0.0"}, 'require("alpha");') | {".nvmrc": "9\n"})
    runner("npm", tmp_path)(root, "install --package-lock-only")
    index.publish("alpha", "1.1.0", day="2020-06-01")
    report = recover(commit_on(LAST_TOUCHED, root), "--write")
    assert (report["result"], report["packages"]) == ("recovered", {"alpha": "1.0.0"})
    assert (changed(root), (root / ".nvmrc").read_text()) == ([".nvmrc", RECORD], f"{series(node)}\n")
    # Node 9 was not there to be tried.
    assert ([each for each in report["culprits"] if each["confirmed"]], has_note(report, "Node", "9")) == ([], True)


def test_what_works_is_left_alone_and_its_ranges_stay_when_it_is_locked(tmp_path, index, node):
    index.publish("alpha", "1.1.0", day=BROKEN)
    root = old_project(tmp_path, node_files({"alpha": "^1.0.0"}, 'require("alpha");'))
    result = run("recover", root)
    assert (result.code, changed(root)) == (0, [])
    assert "**It works today.**" in result.out
    assert "`--write` locks exactly that" in result.out
    assert recover(root, "--write")["result"] == "works"
    assert (locked(root), "package.json" in changed(root)) == ({"alpha": "1.1.0"}, False)


def test_an_undeclared_import_joins_the_manifest_in_its_own_line_ends(tmp_path, index, node):
    index.publish("lodash", "4.0.0")
    files = node_files({"alpha": "^1.0.0"}, 'require("./shop");') | {"shop.js": 'require("lodash");'}
    root = old_project(tmp_path, files | {"package.json": files["package.json"].replace("\n", "\r\n").encode()})
    assert recover(root, "--write")["result"] == "recovered"
    manifest = (root / "package.json").read_bytes()
    assert (b'"lodash"' in manifest, manifest.count(b"\n")) == (True, manifest.count(b"\r\n"))


def test_as_of_leads_back_where_the_history_does_not(tmp_path, index, node):
    publish_broken_transitive(index, "node")
    result = run("recover", commit(tmp_path / "repo", node_files({"web": "1"})), "--as-of", "2023-09-29")
    assert result.code == 0, result.err
    assert "**Recovered.**" in result.out
    assert f"- `urls` 2.0.0, released {BROKEN}" in result.out
    assert "    +++ b/package-lock.json" in result.out
