#!/usr/bin/env bash
# Starts the Action: with the repro-audit that is on PATH, or else with one installed from our own hashed lock.
set -euo pipefail

if command -v repro-audit > /dev/null; then
  exec repro-audit github-action
fi

# -I keeps the audited folder off the import path, where a venv.py or pip.py of its own would be run.
python=
for candidate in python3 python python3.{14,13,12,11} "${RUNNER_TOOL_CACHE:-/nowhere}"/Python/*/*/bin/python; do
  if "$candidate" -I -c 'import sys, venv; sys.exit(sys.version_info < (3, 11))' 2> /dev/null; then
    python=$candidate
    break
  fi
done
if [ -z "$python" ]; then
  echo "::error::repro-audit needs Python 3.11 or later. Set one up in an earlier step."
  exit 2
fi

home=$(mktemp -d "${RUNNER_TEMP:-/tmp}/repro-audit.XXXXXX")
trap 'rm -rf "$home"' EXIT
"$python" -I -m venv "$home/venv"
python=$home/venv/bin/python
[ -x "$python" ] || python=$home/venv/Scripts/python.exe

# A build writes beside its source, so it gets a copy.
mkdir "$home/source"
cp -R "$GITHUB_ACTION_PATH"/{pyproject.toml,README.md,LICENSE,auditor,rules,templates} "$home/source"
install() { "$python" -I -m pip install --quiet --disable-pip-version-check "$@"; }
install --require-hashes -r "$GITHUB_ACTION_PATH/requirements/runtime.txt"
install --no-deps --no-build-isolation "$home/source"
"$python" -I -m auditor github-action
