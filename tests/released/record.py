"""Records what a release writes, and its interface: `python -m tests.released.record [PROGRAM SOURCE]`.

A folder that exists is never written again.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from auditor.verify.runtimes import installed_runtimes
from tests.support import COMMAND, ROOT, commit, git, write
from tests.test_cases import Case

HERE = Path(__file__).parent
STORED = {
    "baseline.json": "baseline -o",
    "report.json": "--no-history -o",
    "snapshot.json": "snapshot -o",
    "identity.json": "identity -o",
    "replay.json": "verify --no-sandbox --record",
    "evidence.json": "--online --select unpinned-action --advisories ../advisories --save-evidence",
}
JSON_OUTPUTS = ("--history", "explain", "fix --diff", "identity", "snapshot", "verify --no-sandbox", "init")


def make_project(root):
    installed = ".venv/lib/python3.12/site-packages/acme_ledger-0.9.dist-info/METADATA"
    ignored = {".gitignore": ".venv\n", ".venv/pyvenv.cfg": "version = 3.12.1\n"}
    ignored[installed] = "Metadata-Version: 2.1\nName: acme-ledger\nVersion: 0.9\n"
    return commit(root, Case(HERE / "project.txt").files | ignored)


def fields_of(value, route=""):
    """Each field's route and type. The keys of a table of names are no fields."""
    if isinstance(value, list):
        return {field for each in value for field in fields_of(each, route + "[]")}
    if not isinstance(value, dict):
        return {f"{route}: {type(value).__name__}"}
    if re.search(r"layers\.\w+$|(?:allow|inputs|results|tools|host|settings|versions)$", route):
        return {f"{route}: dict"}
    return {field for key, each in value.items() for field in fields_of(each, f"{route}.{key}")}


def keys_of(schema, route=""):
    inner = [keys_of(each, f"{route}{key}.") for key, each in schema.get("properties", {}).items()]
    return {route.rstrip(".")}.union(*inner, keys_of(schema["items"], route) if "items" in schema else ()) - {""}


def interface(call, source, project):
    """`call` runs the release in the project, and gives its standard output."""
    commands = re.findall(r"^  ([a-z]+(?:[ -][a-z]+)?)  ", call("--help").partition("commands:")[2], re.MULTILINE)
    usages = {name: call(*name.split(), "--help").partition("\noptions:")[2] for name in commands}
    action = yaml.safe_load((source / "action.yml").read_text())
    outputs = {name: json.loads(call(*name.split(), "--format", "json")) for name in JSON_OUTPUTS}
    # Only a replay that fails has problems.
    failed = json.loads(call("verify", "--no-sandbox", "--run", "false", "--format", "json"))
    outputs["verify --no-sandbox"]["problems"] += failed["problems"]
    outputs["fleet"] = json.loads(call("fleet", ".", "-o", project.parent / "fields", "--format", "json"))
    return {
        "options": {name: sorted(_options(usage)) for name, usage in usages.items()},
        "rules": sorted(each["id"] for each in outputs["explain"]["rules"]),
        "configuration": sorted(
            keys_of(json.loads(next(source.glob("auditor/*/configuration.schema.json")).read_text()))
        ),
        "action": {part: sorted(action[part]) for part in ("inputs", "outputs")},
        "json": {name: sorted(fields_of(output)) for name, output in outputs.items()},
    }


def _options(usage):
    """Each option, and each of its choices."""
    found = set()
    for line in re.findall(r"^  (-.*?)(?:  |$)", usage, re.MULTILINE):
        names = re.findall(r"(?<![\w-])--?[a-z][\w-]*", line)
        choices = [choice for listed in re.findall(r"\{(.*?)\}", line) for choice in listed.split(",")]
        found |= {*names, *(f"{names[-1]} {choice}" for choice in choices)}
    return found


def main(program=None, source=ROOT):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        project = make_project(scratch / "project")
        git(commit(scratch / "hosts/acme/setup", {"README.md": ""}), "tag", "v1")
        write(scratch, {"advisories/none.json": '{"id": "TEST-0", "affected": []}'})
        # Look-ups go to a repository of our own, and nothing of this machine's settings is recorded.
        variables = {"PATH": "/usr/bin:/bin", "HOME": name, "GIT_ALLOW_PROTOCOL": "file", "GIT_CONFIG_COUNT": "1"}
        # A replay needs the Python that the project selects.
        python = next(each for each in installed_runtimes("python", project) if each.numbers[:2] == (3, 12))
        variables["PATH"] += f":{Path(python.program).parent}"
        variables["PIP_INDEX_URL"] = "https://packages.example.com/simple"
        variables["GIT_CONFIG_KEY_0"] = f"url.{scratch.as_uri()}/hosts/.insteadOf"
        variables["GIT_CONFIG_VALUE_0"] = "https://git.example.com/"

        def call(*words):
            command = ["unshare", "--map-root-user", "--net", *([program] if program else COMMAND), *words]
            done = subprocess.run(command, cwd=project, env=variables, capture_output=True, text=True)
            assert done.returncode in (0, 1), done.stderr
            return done.stdout

        target = HERE / call("--version").split()[1]
        target.mkdir()
        for file, words in STORED.items():
            call(*words.split(), target / file)
        call("fleet", ".", "-o", scratch / "fleet")
        os.replace(scratch / "fleet/fleet.json", target / "fleet.json")
        (target / "interface.json").write_text(json.dumps(interface(call, Path(source), project), indent=1) + "\n")
        call("init", empty := commit(scratch / "empty", {"README.md": ""}))
        (target / "init.toml").write_text((empty / ".repro-audit.toml").read_text())


if __name__ == "__main__":
    main(*sys.argv[1:])
