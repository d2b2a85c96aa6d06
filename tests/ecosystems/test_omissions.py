"""Whether an install leaves out development packages, with npm as the judge."""

import json
import os
import subprocess

import pytest

from auditor.ecosystems.node.omissions import Omits, development_omission
from auditor.model.commands import Command
from auditor.model.settings import Settings
from auditor.pipeline import open_repository, take_inventory
from auditor.repository.stores import Disk
from tests.support import need, write

PROJECT = {
    "package.json": json.dumps({"name": "app", "devDependencies": {"tool": "file:tool"}}),
    "tool/package.json": '{"name": "tool", "version": "1.0.0"}',
}
NPM = [
    ("npm install", Omits.NO),
    ("npm install --omit=optional", Omits.NO),
    ("npm install --omit=dev --include=dev", Omits.NO),
    ("NODE_ENV=production npm install --production=false", Omits.NO),
    ("npm install --omit dev", Omits.YES),
    ("npm install --only=prod", Omits.YES),
    ("npm install --production", Omits.YES),
    ("NODE_ENV=production npm install", Omits.YES),
]


def omission(root, line, files=()):
    write(root, {**PROJECT, **dict(files), "Dockerfile": f"FROM node:20\nCOPY . .\nRUN {line}\n"})
    repository = open_repository(Disk(root), Settings())
    return development_omission(repository, take_inventory(repository).all(Command)[0])


@pytest.mark.parametrize(("line", "expected"), NPM)
def test_npm_agrees(line, expected, tmp_path):
    root = tmp_path / "app"
    assert omission(root, line) is expected
    need("npm")
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "npm_config_update_notifier": "false"}
    subprocess.run(["sh", "-c", f"{line} --offline --no-audit"], cwd=root, env=environment, check=True)
    assert (root / "node_modules/tool").exists() is (expected is Omits.NO)


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("NODE_ENV=production pnpm install", {}),
        ("NODE_ENV=production yarn install", {".yarnrc.yml": ""}),
        ("NODE_ENV=production npm install", {".npmrc": "include=dev\n"}),
        ("NPM_CONFIG_OMIT=dev npm install", {}),
    ],
)
def test_what_depends_on_a_version_or_a_setting_is_only_possible(line, files, tmp_path):
    assert omission(tmp_path, line, files) is Omits.MAYBE
