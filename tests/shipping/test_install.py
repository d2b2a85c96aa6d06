"""The tool does its main job when it is installed outside the checkout."""

import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, git, need, run


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_installed_tool_audits_and_explains(form, source, new_venv, tmp_path):
    target = f"git+{source.as_uri()}"
    if form == "wheel":
        git(tmp_path, "clone", source, "clone")
        # With no other option, the wheel is built from the source distribution, which tests both.
        subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=tmp_path / "clone", check=True)
        (target,) = (tmp_path / "clone/dist").glob("*.whl")
    pip = [new_venv / "pip", "install", "--quiet"]
    subprocess.run([*pip, "--require-hashes", "-r", ROOT / "requirements/runtime.txt"], check=True)
    subprocess.run([*pip, "--no-index", "--no-build-isolation", target], check=True)
    sample = shutil.copytree(ROOT / "sample_repos/drifted", tmp_path / "sample")

    def installed(*arguments):
        return subprocess.run([new_venv / "repro-audit", *arguments], cwd=sample, capture_output=True, text=True)

    audit = installed(".")
    assert (audit.returncode, audit.stdout) == (1, run(sample).out)
    assert installed("explain", "floating-image").stdout.startswith("# floating-image")


def test_the_readme_command_sets_up_and_audits_a_fresh_clone(source, tmp_path):
    git(tmp_path, "clone", source, "clone")
    make = [need("make"), "--no-print-directory", "audit", f"PYTHON={sys.executable}"]
    done = subprocess.run(make, cwd=tmp_path / "clone", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("# Reproducibility gap report")
