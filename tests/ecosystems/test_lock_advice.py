import pytest

from tests.support import findings, write

PACKAGE = '{"dependencies": {"left-pad": "^1"}}'


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (
            {"pnpm-workspace.yaml": "packages: [apps/*]", "package.json": "{}", "site/package.json": PACKAGE},
            "(cd site && pnpm install --lockfile-only --ignore-workspace)",
        ),
        ({"pnpm-workspace.yaml": "packages: []", "package.json": PACKAGE}, "pnpm install --lockfile-only &&"),
        ({"pyproject.toml": '[dependency-groups]\nmain = ["six"]'}, "uv lock &&"),
        (
            {"setup.py": 'from setuptools import setup\nsetup(name="a", extras_require={"all": ["six"]})'},
            "--all-extras setup.py",
        ),
        (
            {
                "setup.py": 'from setuptools import setup\nsetup(install_requires=list(open("requirements.txt")))',
                "requirements.txt": "six",
            },
            "-o requirements.lock",
        ),
    ],
)
def test_the_lock_command_fits_how_the_project_is_laid_out(tmp_path, files, command):
    [finding] = findings(write(tmp_path, files), "missing-lockfile")
    assert command in finding["action"]
