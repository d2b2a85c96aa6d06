import json

import pytest

from auditor.ecosystems import probing
from tests.support import ROOT, findings, run, workflow, write

UV = {
    "pyproject.toml": """
        [project]
        name = "shop"
        dependencies = ["alpha", "colour; sys_platform == 'win32'"]
        [dependency-groups]
        dev = ["tester", "colour"]
        """,
    "uv.lock": """
        version = 1
        [[package]]
        name = "alpha"
        version = "1.0"
        dependencies = [{ name = "apple", marker = "sys_platform == 'darwin'" }]
        [[package]]
        name = "apple"
        version = "1.0"
        [[package]]
        name = "colour"
        version = "1.0"
        [[package]]
        name = "tester"
        version = "1.0"
        """,
}


def snapshot(name, role="production", runtime="", platform="linux", tools=(), **packages):
    rows = [{"name": each, "version": version, "needs": ["helper"]} for each, version in packages.items()]
    installation = {"ecosystem": "python", "runtime": runtime, "packages": rows}
    about = {"schema_version": 1, "name": name, "role": role, "host": {"platform": platform}, "tools": dict(tools)}
    return json.dumps(about | {"installations": [installation]})


def drift(tmp_path, files, *saved, options=()):
    names = [write(tmp_path, {f"m{index}": text}) / f"m{index}" for index, text in enumerate(saved)]
    return run("drift", "--path", write(tmp_path / "repo", files), *names, *options)


def messages(*arguments):
    return [each["message"] for each in drift(*arguments, options=["--format", "json"]).json["findings"]]


def test_markers_and_groups_depend_on_the_machine_and_its_role(tmp_path):
    assert messages(tmp_path, UV, snapshot("server", alpha="1.0.0+cpu", pip="25", shop="1")) == []
    assert messages(tmp_path, UV, snapshot("mac", "development", platform="darwin", alpha="1.0", colour="1")) == [
        "Missing package: `tester` is absent on `mac`, and `uv.lock` asks for it.",
        "Missing package: `apple` is absent on `mac`, and `uv.lock` asks for it.",
    ]


def test_extras_and_the_needs_of_a_member_are_required(tmp_path):
    files = {
        "pyproject.toml": '[project]\nname = "shop"\ndependencies = ["alpha[fast]", "lib"]\n',
        "uv.lock": """
            version = 1
            package = [
              { name = "alpha", version = "1", optional-dependencies = { fast = [{ name = "quick" }], b = ["other"] } },
              { name = "lib", source = { editable = "lib" }, dependencies = [{ name = "base" }] },
              { name = "base", version = "1" }, { name = "quick", version = "1" }, { name = "other", version = "1" },
            ]
            """,
    }
    assert [each.split("`")[1] for each in messages(tmp_path, files, "alpha==1")] == ["base", "quick"]


def test_a_listing_may_use_an_alias_and_show_a_member_without_being_whole(tmp_path):
    locked = {
        "node_modules/old": {"name": "alpha", "version": "1.0.0", "dependencies": {"beta": "1"}},
        "node_modules/beta": {"version": "1.0.0"},
    }
    files = {
        "package.json": '{"dependencies": {"old": "npm:alpha@1"}}',
        "package-lock.json": json.dumps({"packages": locked}),
    }
    member = {"resolved": "file:../a", "dependencies": {"old": {"version": "1.0.0"}}}
    assert messages(tmp_path, files, json.dumps({"dependencies": {"a": member}})) == []
    assert messages(tmp_path, files, "r@1\n└─┬ a@1.0.0 -> ./a\n  └── old@npm:alpha@1.0.0\n") == []
    assert [each["purl"] for each in run("sbom", tmp_path / "repo").json["components"]] == [
        "pkg:npm/alpha@1.0.0",
        "pkg:npm/beta@1.0.0",
    ]


def test_one_finding_names_every_machine_and_the_table_shows_their_systems(tmp_path):
    saved = [snapshot("a", alpha="2"), snapshot("b", "ci", alpha="2", platform="win32"), snapshot("c", alpha="1")]
    assert messages(tmp_path, UV, *saved) == [
        "Version mismatch: `alpha` is `2` on `a` and `b`, and `uv.lock` has `1.0`."
    ]
    text = drift(tmp_path, UV, *saved).out
    assert (
        "| `platform` **differs** |  | `linux` | `win32` | `linux` |\n| `alpha` **differs** | `1.0` | `2` | `2` | `1` |"
        in text
    )
    for name in ("markdown", "html"):
        assert "win32" in run(tmp_path / "repo", "--snapshot", tmp_path / "m1", "--format", name).out


def test_with_no_lock_machines_are_compared_with_each_other(tmp_path):
    saved = [snapshot("a", alpha="1", helper="1"), snapshot("b", alpha="1", helper="2", stray="1")]
    assert messages(tmp_path, {"requirements.txt": "alpha>=1"}, *saved) == [
        "Version mismatch: `helper` is `1` on `a` and `2` on `b`, and no lock fixes it.",
        "Undeclared package: `stray` is `1` on `b`, and no manifest or lock has it.",
    ]
    assert "incomplete" in drift(tmp_path, {}, "alpha==1\nstray==1\n").err


def test_runtimes_and_programs(tmp_path):
    matrix = "    strategy: {matrix: {v: ['3.11', '3.12']}}\n"
    step = "{uses: actions/setup-python@v5, with: {python-version: '${{ matrix.v }}'}}"
    files = UV | {".python-version": "3.12", ".github/workflows/a.yml": workflow(step, job=matrix)}
    files["a.py"] = 'import subprocess\nsubprocess.run(["ffmpeg"])\n'
    saved = [
        snapshot("a", "ci", "3.11.2", alpha="1"),
        snapshot("b", runtime="3.11.9", tools={"ffmpeg": "missing"}, alpha="1"),
    ]
    assert messages(tmp_path, files, *saved) == [
        "Version mismatch: `python` is `3.11.9` on `b`, and `.python-version` says `3.12`.",
        "Missing package: `ffmpeg` is absent on `b`, and the code runs it.",
    ]


def test_conda_as_an_export_and_on_disk(tmp_path):
    files = {"environment.yml": "dependencies:\n  - python=3.11.4=h1\n  - zlib=1.3=h2\n  - pip:\n      - alpha==1\n"}
    export = "name: a\ndependencies:\n  - python=3.11.4=h1\n  - zlib=1.2=h2\n  - pip:\n      - alpha==1\n"
    assert messages(tmp_path, files, export) == [
        "Version mismatch: `zlib` is `1.2` on `m0`, and `environment.yml` has `1.3`."
    ]
    prefix = write(tmp_path / "prefix", {"conda-meta/python.json": '{"name": "python", "version": "3.11.4"}'})
    assert run("snapshot", tmp_path / "repo", "--python", prefix).json["installations"][0]["runtime"] == "3.11.4"


def test_an_undeclared_package_with_an_advisory_is_critical(tmp_path):
    affected = [{"package": {"ecosystem": "PyPI", "name": "stray"}, "versions": ["1.0"]}]
    folder = write(tmp_path / "osv", {"a.json": json.dumps({"id": "OSV-1", "affected": affected})})
    for version, tier in (("1.0", "critical"), ("1.1", "high")):
        result = drift(
            tmp_path, UV, f"alpha==1\nstray=={version}\n", options=["--advisories", folder, "--format", "json"]
        )
        assert [(each["tier"], "OSV-1" in each["message"]) for each in result.json["findings"]] == [
            (tier, tier == "critical")
        ]


def test_a_tool_that_is_missing_hangs_or_lies_in_the_repository_is_recorded(tmp_path, monkeypatch):
    root = write(tmp_path / "repo", {"package.json": '{"name": "a"}', "bin/node": "#!/bin/sh\necho v1.2.3\n"})
    write(tmp_path, {"bin/gcc": "#!/bin/sh\n/bin/sleep 60\n"})
    for file in (root / "bin/node", tmp_path / "bin/gcc"):
        file.chmod(0o755)
    monkeypatch.setenv("PATH", f"{root}/bin:{tmp_path}/bin")
    monkeypatch.setattr(probing, "TIMEOUT_SECONDS", 0.2)
    assert run("snapshot", root).json["tools"].items() >= {"node": "missing", "gcc": "no answer"}.items()
    assert "PASS, but incomplete" in run("drift", "--path", root).err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (snapshot("a")[:60], "not valid JSON"),
        (snapshot("a").replace('"schema_version": 1', '"schema_version": 2'), "Upgrade"),
        ('{"schema_version": 1, "findings": []}', "not a snapshot"),
        ("", "neither a snapshot"),
        ('[{"name": "a", "ver', "neither a snapshot"),
        ("alpha==1\nbeta=", "line 2"),
    ],
)
def test_a_bad_snapshot_is_named_with_its_cause(tmp_path, text, cause):
    result = drift(tmp_path, UV, text)
    assert (result.code, cause in result.err, "m0" in result.err) == (2, True, True)


def test_the_first_format_of_snapshot_opens(tmp_path):
    (found,) = findings(write(tmp_path, UV), "integrity-mismatch", "--snapshot", ROOT / "tests/stored/snapshot-1.json")
    assert "`alpha/__init__.py` differs" in found["message"]


@pytest.mark.parametrize("prefix", ["", "2026-01-02T03:04:05.1234567Z ", "2026-01-02T03:04:05.123456Z 01O \x1b[0K"])
def test_logs_show_implicit_installs_and_stale_caches(tmp_path, prefix):
    lines = [
        "Requirement already satisfied: alpha in ./venv (from -r a.txt (line 1)) (0.9)",
        "Collecting tox==4.0",
        "Collecting cachetools (from tox==4.0)",
        "Installing collected packages: cachetools, tox",
        "Successfully installed cachetools-5 tox-4.0",
        "Collecting stray-tool",
        "Installing collected packages: pip, stray-tool",
        "Successfully installed pip-25 stray-tool-2.0",
        "Successfully installed bundler-2.4.1",
        "npm warn exec The following package was not found and will be installed: @a/b@1.0.0",
    ]
    log = write(tmp_path, {"job.log": "".join(f"{prefix}{line}\r\n" for line in lines).encode("utf-8-sig")}) / "job.log"
    files = UV | {".github/workflows/a.yml": workflow("run: pip install tox==4.0")}
    found = drift(tmp_path, files, options=["--ci-log", log, "--format", "json"]).json["findings"]
    assert [(each["rule"], each["component"], each["line"]) for each in found] == [
        ("environment-drift", "alpha", 1),
        ("implicit-install", "stray-tool", 8),
        ("implicit-install", "@a/b", 10),
    ]
    assert "stale cache" in found[0]["message"]


@pytest.mark.parametrize(
    ("command", "installed", "drifted"),
    [
        ("pip install .", "web-3.0 helper-3.0 other-3.0", []),
        ("pip install -r examples/old/requirements.txt", "web-3.0", ["web"]),
        ("pip install -r requirements.txt", "web-3.0 helper-1.0 other-1.0", ["web"]),
    ],
)
def test_an_examples_list_is_the_lock_only_of_a_job_that_used_it(tmp_path, command, installed, drifted):
    files = {
        "pyproject.toml": '[project]\nname = "shop"\ndependencies = ["web"]\n',
        "examples/old/requirements.txt": "web==1.0\nhelper==1.0\nother==1.0\n",
    }
    text = f"Run {command}\nInstalling collected packages: web\nSuccessfully installed {installed}\n"
    log = write(tmp_path, {"job.log": text}) / "job.log"
    found = drift(tmp_path, files, options=["--ci-log", log, "--format", "json"]).json["findings"]
    assert [each["component"] for each in found] == drifted
