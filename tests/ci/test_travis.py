"""What a `.travis.yml` becomes in the job model, and what is made of one that was left behind."""

import pytest

from auditor.model.commands import Command
from auditor.model.pipelines import PipelineFile
from auditor.model.runtimes import RuntimeClaim
from auditor.model.settings import Settings
from auditor.pipeline import open_repository, take_inventory
from auditor.repository.stores import Disk
from tests.support import findings, report, workflow, write

PACKAGE = {"package.json": '{"name": "lantern"}'}
NPM_LOCK = {"package-lock.json": '{"lockfileVersion": 3, "packages": {"": {}}}'}


def inventory_of(root, text, files=()):
    write(root, {".travis.yml": text, **dict(files)})
    return take_inventory(open_repository(Disk(root), Settings()))


def jobs_of(root, text, files=()):
    return inventory_of(root, text, files).pipeline_file(".travis.yml").jobs


def commands_of(root, text, files=()):
    return [each.text for each in inventory_of(root, text, files).all(Command)]


def versions_of(job):
    return [each.version for step in job.steps for each in step.runtimes]


def notes_of(root):
    return [each["reason"] for each in report(root)["not_checked"] if each["path"] == ".travis.yml"]


@pytest.mark.parametrize(
    ("text", "files", "expected"),
    [
        ("language: python\n", {"requirements.txt": ""}, ["pip install -r requirements.txt"]),
        ("language: python\nscript: pytest\n", {}, ["pytest"]),
        ("language: python\ninstall: skip\nscript: pytest\n", {"requirements.txt": ""}, ["pytest"]),
        ("language: node_js\n", PACKAGE, ["npm install", "npm test"]),
        ("language: node_js\nnpm_args: --force\n", PACKAGE | NPM_LOCK, ["npm ci --force", "npm test"]),
        ("language: node\nnode: 6\n", PACKAGE | NPM_LOCK, ["npm install", "npm test"]),
        ("language: node_js\nnode_js: 12\n", PACKAGE | {"yarn.lock": ""}, ["yarn --frozen-lockfile", "yarn test"]),
        ("language: node_js\nnode_js: 0.12\n", PACKAGE | {"yarn.lock": ""}, ["npm install", "npm test"]),
        ("language: node_js\n", {}, ["make test"]),
        ("rvm: 2.7\n", {"Gemfile": ""}, ["bundle install --jobs=3 --retry=3", "bundle exec rake"]),
        ("language: go\n", {}, ["go get -v -t ./...", "go test -v ./..."]),
        ("language: rust\n", {}, ["cargo build --verbose", "cargo test --verbose"]),
        ("language: java\n", {"build.gradle": ""}, ["gradle assemble", "gradle check"]),
        ("language: minimal\n", PACKAGE, []),
        ("language: node_js\nimport: acme/ci:node.yml@v1\n", PACKAGE, []),
    ],
)
def test_default_commands(text, files, expected, tmp_path):
    assert commands_of(tmp_path, text, files) == expected


def test_phases_share_a_shell_and_the_late_ones_are_conditional(tmp_path):
    text = """\
language: minimal
after_script: last
after_failure: failed
after_success: passed
script: travis_wait 30 check $WHAT
before_deploy: pack
deploy: {provider: script, script: ship}
before_install: [export WHAT=all, cd web]
install: travis_retry setup
"""
    inventory = inventory_of(tmp_path, text)
    commands = [each for each in inventory.all(Command) if each.program not in ("export", "cd")]
    assert [(each.text, each.site.span.line, each.is_conditional) for each in commands] == [
        ("setup", 9, False),
        ("check all", 5, False),
        ("passed", 4, True),
        ("failed", 3, True),
        ("pack", 6, True),
        ("ship", 7, True),
        ("last", 2, True),
    ]
    assert all(each.directory.endswith("/web") for each in commands)


def test_deploy_phases_need_a_deployment(tmp_path):
    assert commands_of(tmp_path, "language: minimal\nbefore_deploy: pack\ndeploy: skip\n") == []


@pytest.mark.parametrize(
    ("language", "line", "lowest", "floats"),
    [
        ("python", "python: 3.10", (3, 10), False),
        ("python", "python: 3.8-dev", (3, 8), False),
        ("python", "python: nightly", None, True),
        ("python", "python: pypy", None, False),
        ("python", "python: pypy3", None, False),
        ("node_js", "node_js: node", None, True),
        ("node_js", "node_js: lts/*", None, True),
        ("node_js", "node_js: 0.10", (0, 10), False),
        ("java", "jdk: oraclejdk8", (8,), False),
        ("go", "go: 1.20.x", (1, 20), False),
    ],
)
def test_versions(language, line, lowest, floats, tmp_path):
    (claim,) = inventory_of(tmp_path, f"language: {language}\n{line}\n").all(RuntimeClaim)
    assert (claim.versions and claim.versions.lowest[: len(lowest or ())], claim.floats) == (lowest, floats)
    assert not claim.in_matrix


def test_a_version_file_counts_only_without_the_key(tmp_path):
    text = "language: node_js\njobs:\n- {name: a}\n- {name: b, node_js: 18}\n- {name: c, language: c, node_js: 16}\n"
    assert list(map(versions_of, jobs_of(tmp_path, text, {".nvmrc": "20\n"}))) == [[".nvmrc"], ["18"], []]


@pytest.mark.parametrize(("line", "count"), [("3.10", 1), ("'3.10'", 0), ("3.9", 0), ("3.10\nversion: ~> 1.0", 0)])
def test_an_unquoted_version_that_may_lose_its_zero_is_named(line, count, tmp_path):
    write(tmp_path, {".travis.yml": f"language: python\npython: {line}\n"})
    assert sum("quotes" in each for each in notes_of(tmp_path)) == count


def test_matrix(tmp_path):
    text = """\
language: python
python: [3.6, 3.7, nightly]
env:
  global: [SHARED=1]
  matrix: [DB=a, DB=b]
matrix:
  exclude:
    - {python: 3.6, env: DB=b}
    - {python: 3.7, if: branch = main}
  include:
    - python: 3.8
    - env: DB=c
  allow_failures:
    - python: nightly
script: check
"""
    inventory = inventory_of(tmp_path, text)
    required, allowed = inventory.pipeline_file(".travis.yml").jobs
    assert [" ".join(row.values()) for row in required.matrix] == ["3.6 a", "3.7 a", "3.7 b", "3.8 a", "3.6 c"]
    assert (versions_of(allowed), allowed.may_fail) == (["nightly"], True)
    assert [(each.text, each.in_matrix) for each in inventory.all(RuntimeClaim)] == [
        ("3.6", True),
        ("3.7", True),
        ("3.8", True),
    ]


def test_stages_order_the_jobs_and_pass_on_to_the_next_entry(tmp_path):
    text = """\
language: python
python: 3.9
stages: [lint, test]
script: check
jobs:
  include:
    - os: [osx]
    - dist: focal
    - {stage: Lint, script: flake8}
    - script: mypy
"""
    jobs = jobs_of(tmp_path, text)
    assert [(job.name, job.steps[-1].script.text) for job in jobs] == [
        ("lint", "flake8"),
        ("lint 2", "mypy"),
        ("test", "check"),
    ]
    assert [each.text for each in jobs[-1].runners] == ["macos", "linux focal"]


def test_variables(tmp_path):
    text = """\
language: python
python: 3.9
env:
  global:
    - A=1 B="two words" C= D='x=y'
    - secure: c2VjcmV0
    - {E: $A/e, TOKEN: {secure: c2VjcmV0}}
  jobs:
    - A=2 F=py$TRAVIS_PYTHON_VERSION
script: check
"""
    (job,) = jobs_of(tmp_path, text)
    own = {name: value for name, value in job.steps[-1].variables.items() if not name.startswith("TRAVIS")}
    assert own == {"A": "2", "B": "two words", "C": "", "D": "x=y", "E": "1/e", "F": "py3.9"}


def test_services_and_packages_are_not_images(tmp_path):
    text = """\
language: minimal
services: [postgresql, redis-server, docker]
addons:
  postgresql: 9.6
  apt:
    packages: [libpq-dev, ffmpeg]
"""
    (job,) = jobs_of(tmp_path, text, {"Dockerfile": "FROM postgres:16\n"})
    assert [(each.image.text, each.is_service) for each in job.steps[0].services] == [
        ("postgres:9.6", True),
        ("redis", True),
    ]
    assert job.steps[0].system_packages == ("libpq-dev", "ffmpeg")
    assert {each["rule"] for each in report(tmp_path)["findings"] if ".travis.yml" in str(each)} == {
        "missing-secret-scan"
    }


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("", ["setup", "own", "shared"]),
        ("deep_merge_prepend", ["setup", "shared", "own"]),
        ("deep_merge", ["setup", "own"]),
        ("merge", ["setup", "own"]),
    ],
)
def test_imports(mode, expected, tmp_path):
    files = {"ci/a.yml": "script: shared\nimport: [./b.yml, .travis.yml]\n", "ci/b.yml": "install: setup\n"}
    text = f"language: minimal\nscript: own\nimport:\n- source: ci/a.yml\n  mode: {mode}\n"
    assert commands_of(tmp_path, text, files) == expected


def test_aliases(tmp_path):
    text = "language: minimal\n_a: &a [one, two]\n_job: &job {script: [*a, three]}\njobs:\n- <<: *job\n  name: all\n"
    assert commands_of(tmp_path, text) == ["one", "two", "three"]


def test_a_huge_matrix_is_cut_and_named(tmp_path):
    axis = str(list(range(300)))
    (job,) = jobs_of(tmp_path, f"language: python\npython: {axis}\narch: {axis}\ncompiler: {axis}\nscript: a\n")
    assert len(job.matrix) == 200
    assert any("too large" in each for each in notes_of(tmp_path))


WORKFLOW = ".github/workflows/ci.yml"
BROKEN = {".travis.yml": "language: python\npython: 3.6\ninstall: pip install -r gone.txt\n"}


def tiers_of_missing_files(root):
    return [each["tier"] for each in findings(root, "missing-file")]


@pytest.mark.parametrize(
    "others",
    [
        {},
        {"appveyor.yml": "build: off\n"},
        {WORKFLOW: workflow("uses: actions/stale@v9")},
        {WORKFLOW: workflow("run: pytest")} | {".repro-audit.toml": '[scopes]\n".travis.yml" = "ci"\n'},
    ],
)
def test_it_is_judged_while_nothing_else_does_its_work(others, tmp_path):
    assert tiers_of_missing_files(write(tmp_path, BROKEN | others)) == ["critical"]


@pytest.mark.parametrize(
    "others",
    [
        {WORKFLOW: workflow("run: pytest")},
        {".gitlab-ci.yml": "test: {script: pytest}\n"},
        {".cirrus.yml": "task: {}\n"},
    ],
)
def test_a_leftover_is_named_and_not_judged(others, tmp_path):
    found = report(write(tmp_path, BROKEN | others))
    assert ".travis.yml" not in str(found["findings"])
    (note,) = notes_of(tmp_path)
    assert "leftover" in note
    # Its jobs still say how the project once ran.
    files = take_inventory(open_repository(Disk(tmp_path), Settings())).all(PipelineFile)
    assert [versions_of(job) for file in files if file.is_leftover for job in file.jobs] == [["3.6"]]


def test_a_job_that_may_fail_breaks_nothing(tmp_path):
    text = BROKEN[".travis.yml"] + "jobs:\n  allow_failures:\n  - python: 3.6\n"
    assert tiers_of_missing_files(write(tmp_path, {".travis.yml": text})) == []
