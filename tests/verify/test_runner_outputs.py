"""The runners that are read from their output. `outputs/` has what those that CI lacks printed for our samples."""

import os
import shlex
from pathlib import Path

import pytest

from auditor.verify.runners import collect, results
from tests.managers import start_of
from tests.support import need
from tests.verify.test_runners import check

OUTPUTS = Path(__file__).with_name("outputs")
SUITES = """
    const assert = require("assert");
    describe("Outer", () => {
        it("works", () => console.log({ time: Date.now(), lines: ["a".repeat(50), { deep: "b".repeat(70) }] }));
        it("works", () => new Promise((done) => setTimeout(done, 90)));
        describe("inner", () => {
            it("breaks", () => { throw new TypeError("boom"); });
            it.skip("later", () => {});
        });
    });
"""
NODE_TEST = 'const { describe, it } = require("node:test");'


def mocha():
    return shlex.join(map(str, start_of("mocha/bin/mocha.js")))


def stored(name, folder):
    return collect(folder, (OUTPUTS / f"{name}.txt").read_text())


def suite_results(join):
    named = {"works": "passed", "works #2": "passed", f"inner{join}breaks": "failed", f"inner{join}later": "skipped"}
    return {f"Outer{join}{name}": status for name, status in named.items()}


def test_mocha(tmp_path):
    run, output = check(tmp_path, mocha(), {"test/a.js": SUITES})
    assert (run.results, run.is_whole) == (suite_results(" "), True), output
    assert run.first_errors == {"Outer inner breaks": "TypeError: boom"}
    run, _ = check(tmp_path, f"{mocha()} -R dot")
    assert sorted(run.results.values()) == ["failed", "passed", "passed", "skipped"]
    assert run.results["Outer inner breaks"] == "failed"


def test_mocha_with_no_test_or_a_broken_hook(tmp_path):
    assert check(tmp_path, mocha())[0].results == {}
    assert check(tmp_path, mocha(), {"test/a.js": ""})[0].results == {}
    run, _ = check(tmp_path, mocha(), {"test/a.js": "before(() => absent); it('never', () => {})"})
    assert ([*run.results.values()], run.is_whole) == (["error"], False)


@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_node_test(tmp_path, reporter):
    command = f"{need('node')} --test --test-reporter {reporter}"
    assert check(tmp_path, command)[0].results == {}
    run, output = check(tmp_path, command, {"a.test.js": NODE_TEST + SUITES})
    assert (run.runner, run.results, run.is_whole) == ("node:test", suite_results(" > "), True), output
    assert "boom" in run.first_errors["Outer > inner > breaks"]
    run, _ = check(tmp_path, command, {"a.test.js": "require('absent')"})
    assert ([*run.results.values()], run.is_whole) == (["error"], False)


def test_cargo(tmp_path):
    files = {
        "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
        "src/main.rs": "fn main() {}",
    }
    command, homes = (
        f"{need('cargo')} test --offline",
        {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))},
    )
    assert check(tmp_path, command, files, **homes)[0].results == {}
    tests = '#[test] fn works() {} #[test] fn breaks() { panic!("boom") } #[test] #[ignore] fn later() {}'
    run, output = check(tmp_path, command + " --no-fail-fast", {"tests/sums.rs": tests}, **homes)
    assert run.results == {"sums works": "passed", "sums breaks": "failed", "sums later": "skipped"}, output
    assert ("boom" in run.first_errors["sums breaks"], run.is_whole) == (True, True)


JOIN = " \u203a "
JEST_BREAKS = JOIN.join(["j/a.test.js", "Outer", "inner", "breaks"])
JEST = {"j/a.test.js": "failed", JEST_BREAKS: "failed", "j/b.test.js": "passed", "j/c.test.js": "error"}
VITEST = {"v/a.test.mjs > Outer > inner > breaks": "failed", "v/c.test.mjs": "error"}
AVA = {
    "works": "passed",
    "known": "passed",
    "breaks": "failed",
    "throws": "failed",
    "later": "skipped",
    "todo": "skipped",
}
TAP = {"t/b.js > one > sub": "passed", "t/b.js > one": "passed", "t/b.js > two": "failed", "t/b.js": "failed"}
GO = {"a": "failed", "a TestBad": "failed", "a TestBad/sub": "failed", "b": "passed", "d": "error"}


@pytest.mark.parametrize(
    ("names", "runner", "expected", "is_whole"),
    [
        ("jest-new jest-26", "jest", JEST, False),
        ("vitest-4 vitest-0", "vitest", VITEST | {"v/a.test.mjs": "failed", "v/b.test.mjs": "passed"}, False),
        ("ava-6 ava-0", "ava", {f"a{JOIN}{name}": each for name, each in AVA.items()} | {"a/c.js": "error"}, False),
        ("tap-12 tap-18", "tap", TAP, True),
        ("tape", "tap", {"one": "passed", "sub": "passed", "two": "failed"}, True),
        ("go", "go test", {f"example.com/s/{name}": each for name, each in GO.items()}, False),
        ("jest-none jest-23-none", "jest", {}, True),
        ("vitest-none", "vitest", {}, True),
        ("ava-none", "ava", {}, True),
        ("tape-none", "tap", {}, True),
        ("go-none go-none-chosen", "go test", {}, True),
    ],
)
def test_old_and_new_releases_give_the_same_results(tmp_path, names, runner, expected, is_whole):
    for run in (stored(name, tmp_path) for name in names.split()):
        assert (run.runner, run.results, run.is_whole) == (runner, expected, is_whole)


@pytest.mark.parametrize(
    ("name", "passed", "failed", "error"),
    [
        ("jest-verbose", JOIN.join(["j/a.test.js", "Outer", "works #2"]), JEST_BREAKS, "expect(received).toBe"),
        ("jest-23", JOIN.join(["j/b.test.js", "b"]), "j/c.test.js", "Cannot find module"),
        ("vitest-verbose", "v/a.test.mjs > Outer > works #2", "v/a.test.mjs > Outer > inner > breaks", "expected 1"),
        ("mocha-2", "Outer slow", "Outer throws", "TypeError: boom"),
        ("go-verbose", "example.com/s/b TestOk", "example.com/s/a TestBad/sub", "want 2"),
    ],
)
def test_a_verbose_runner_names_what_passed(tmp_path, name, passed, failed, error):
    run = stored(name, tmp_path)
    assert run.results[passed] == "passed"
    assert error in run.first_errors[failed]


def test_files_do_not_change_the_count_of_tests(tmp_path):
    assert [stored(name, tmp_path).count for name in ("jest-new", "vitest-4")] == [6, 6]


def test_a_stream_that_breaks_off_is_not_an_empty_run(tmp_path):
    run = collect(tmp_path, "TAP version 13\n# one\nError: boom\n")
    assert ([*run.results.values()], run.is_whole) == (["error"], False)


def test_claimed_totals_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "MOST_TESTS", 50)
    run = collect(tmp_path, "  999999999 passing (1ms)\n" * 100)
    assert (len(run.results), run.is_whole) == (50, False)


def test_other_output_is_no_run(tmp_path):
    assert collect(tmp_path, "ok\nPASS lint\n  ✔ built\n3 files in 0.2s\nAll checks passed!\n") is None
