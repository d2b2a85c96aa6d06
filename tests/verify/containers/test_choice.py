"""What is built, and what is refused. No engine takes part."""

import argparse
import json

import pytest

from auditor import gate
from auditor.cli.options import add_repository_arguments, request_of
from auditor.model.errors import UsageError
from auditor.verify.containers.choice import choose
from auditor.verify.containers.definition import ContainerOptions
from tests.support import commit, workflow

APP = "FROM example.com/python:3.12\nWORKDIR /app\nCOPY requirements.txt .\n"
PROJECT = {"requirements.txt": "alpha==1.0.0\n"}


def chosen(tmp_path, files, **options):
    parser = argparse.ArgumentParser()
    add_repository_arguments(parser)
    root = commit(tmp_path / "repo", files)
    return choose(*gate.survey(request_of(parser.parse_args([str(root)]))), ContainerOptions(**options))


def dev_container(**keys):
    return {".devcontainer/devcontainer.json": json.dumps(keys)}


def said(definition):
    return "\n".join(dict.fromkeys(each.text for each in definition.omissions))


def test_a_dev_container_comes_first_with_its_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    arguments = {"TAG": "${localEnv:TAG:3.12}", "TOKEN": "${localEnv:TOKEN}", "UID": 1000}
    files = dev_container(
        build={"dockerfile": "Dockerfile", "context": "..", "target": "tools", "args": arguments},
        containerEnv={"A": "${containerWorkspaceFolder}/a"},
        remoteEnv={"B": "${containerEnv:A}:${containerEnv:PATH}"},
        workspaceFolder="/workspaces/shop/api",
        remoteUser="dev",
        postCreateCommand={"one": "make a", "two": ["echo", "a b"]},
        onCreateCommand="first",
    )
    dockerfile = "ARG TAG\nFROM example.com/python:$TAG AS tools\nFROM example.com/other\n"
    found = chosen(tmp_path, files | PROJECT | {"Dockerfile": APP, ".devcontainer/Dockerfile": dockerfile})
    assert (found.dockerfile, found.context, found.target) == (".devcontainer/Dockerfile", "", "tools")
    assert found.arguments == {"TAG": "3.12", "TOKEN": "", "UID": "1000"}
    assert found.bases == ["example.com/python:3.12"]
    assert (found.mount, found.workspace, found.user) == ("/workspaces/shop", "/workspaces/shop/api", "dev")
    assert found.variables == {"A": "/workspaces/shop/api/a", "B": "/workspaces/shop/api/a:${containerEnv:PATH}"}
    assert [command for _, command in found.lifecycle] == ["first", "make a", "echo 'a b'"]
    assert said(found) == "Left empty, as your environment is not read: `TOKEN`."


def test_what_a_dev_container_does_not_get_is_said(tmp_path):
    host = {"initializeCommand": "x", "runArgs": ["--privileged"], "mounts": ["source=/,target=/h"], "privileged": True}
    files = dev_container(
        image="example.com/dev:1", features={"example.com/f/node:1": {}}, postStartCommand="y", **host
    )
    assert said(chosen(tmp_path, files)).splitlines() == [
        "Not applied: the features `example.com/f/node:1`.",
        "Not obeyed, as they reach the host: `initializeCommand`, `runArgs`, `mounts` and `privileged`.",
        "Not run, as they may never end: `postStartCommand`.",
    ]


def test_a_dev_container_based_on_compose_gives_way_to_the_dockerfile(tmp_path):
    files = dev_container(dockerComposeFile="compose.yml", service="app")
    assert "based on compose" in chosen(tmp_path, files)
    found = chosen(tmp_path, PROJECT | {"Dockerfile": APP})
    assert found.file == "Dockerfile"
    assert "Passed over: `.devcontainer/devcontainer.json` is based on compose" in said(found)


def test_the_projects_image_comes_before_its_proxy_its_browser_tests_and_its_examples(tmp_path):
    compose = "services:\n  api:\n    build: {context: ., dockerfile: docker/api/Dockerfile, args: {MODE: x}}\n"
    files = {"docker/api/Dockerfile": APP, "proxy/Dockerfile": "FROM example.com/nginx\n", "Dockerfile.e2e": APP}
    found = chosen(tmp_path, PROJECT | files | {"compose.yaml": compose, "examples/Dockerfile.test": APP})
    assert (found.file, found.context, found.arguments) == ("docker/api/Dockerfile", "", {"MODE": "x"})
    assert "`compose.yaml:2`" in found.why
    assert found.copies == [("/app", "")]
    assert said(found) == "Not built: `Dockerfile.e2e` and `proxy/Dockerfile`. `--container-file` names one."


@pytest.mark.parametrize(
    ("stages", "target"),
    [
        ("FROM base AS dev\nFROM base AS test\nFROM scratch AS test-results\nFROM base AS prod\n", "test"),
        ("FROM base AS development\nFROM base AS prod\n", "development"),
        ("FROM base AS latest\nFROM base AS e2e-tests\nFROM base AS prod\n", "prod"),
    ],
)
def test_a_stage_for_tests_outranks_the_one_that_ships(tmp_path, stages, target):
    files = {"Dockerfile": "FROM example.com/a AS base\n" + stages}
    files[".github/workflows/ci.yml"] = workflow("run: docker build --target prod .")
    assert chosen(tmp_path, files).target == target
    assert chosen(tmp_path, files, target="base").target == "base"


def test_an_argument_that_only_ci_knows_is_left_out_and_a_secret_is_never_given(tmp_path):
    files = {
        "Dockerfile": "FROM example.com/a\nARG KEY\nARG MODE\nRUN --mount=type=ssh git fetch\n",
        ".github/workflows/ci.yml": workflow("run: docker build --build-arg KEY=${{ secrets.K }} --build-arg MODE=a ."),
    }
    found = chosen(tmp_path, files)
    assert found.arguments == {"MODE": "a"}
    assert "the arguments `KEY`" in said(found)
    assert "Not given: the secrets and SSH keys" in said(found)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (dev_container(build={"dockerfile": "../../Dockerfile"}), "no committed Dockerfile"),
        (dev_container(build={"dockerfile": "../Dockerfile", "context": "../.."}), "no folder of the committed tree"),
        (dev_container(build={"dockerfile": "../Dockerfile", "target": "none"}), "has no stage `none`"),
        (dev_container(build={"dockerfile": "../Dockerfile", "args": {"A*": ""}}), "which no engine takes"),
        (dev_container(build={"dockerfile": "a.in"}) | {".devcontainer/a.in": APP}, "no committed Dockerfile"),
        (dev_container(image="--privileged"), "no name of one"),
        (dev_container(image="docker-archive:a.tar"), "from the host"),
        (dev_container(image="example.com/a", remoteUser="a b"), "no name of one"),
        (dev_container(image="example.com/a", workspaceFolder="/a/$HOME"), "no plain folder"),
        ({"Dockerfile": "ARG A=oci\nFROM ${NONE}$A-archive:a.tar\n"}, "from the host"),
        ({"Dockerfile": APP + "COPY --from=dir:folder / /\n"}, "from the host"),
        ({"Dockerfile": APP + "RUN --network=host true\n"}, "`Dockerfile:4` has `--network=host`"),
        ({"Dockerfile": APP + "ONBUILD RUN --network=none --security=insecure true\n"}, "reaches the host"),
        ({"Dockerfile": APP + "RUN --mount=type=bind,source=a/../..,target=/a true\n"}, "reaches the host"),
        ({"Dockerfile": "RUN true\n"}, "it has no `FROM`"),
    ],
)
def test_nothing_leaves_the_committed_tree(tmp_path, files, message):
    files = PROJECT | {"Dockerfile": APP} | files
    with pytest.raises(UsageError, match=message):
        chosen(tmp_path, files, file="" if ".devcontainer/devcontainer.json" in files else "Dockerfile")
