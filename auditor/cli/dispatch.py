"""Runs the subcommand that the arguments name. Each subcommand has a module with `add_arguments` and `run`."""

import argparse
import os
from importlib import import_module

from auditor import __version__
from auditor.cli.output import COULD_NOT_RUN, flush_streams, tell
from auditor.cli.overwriting import refuse_overwriting
from auditor.model.errors import UsageError
from auditor.model.prose import code

_COMMANDS = {
    "audit": "write the gap report of a repository (the default command)",
    "explain": "print the page of a rule, or list the rules",
    "init": "set up the configuration, the baseline, the hook and the workflow",
    "baseline": "record today's findings as known",
    "fix": "close the gaps that an edit can close",
    "snapshot": "record what this machine really has",
    "drift": "compare machines with the locks and with each other",
    "flaky": "measure how often jobs or tests fail and then pass",
    "sbom": "write a software bill of materials",
    "sbom diff": "compare two bills of materials",
    "identity": "give the starting state one digest",
    "identity diff": "show what changed between two identities",
    "verify": "rebuild in a clean sandbox, replay, and name every difference",
    "recover": "find the runtime and the versions with which a rotted project works",
    "fleet": "audit many repositories, and rank the fixes",
    "hook": "what the pre-commit hook runs",
    "github-action": "what the GitHub Action runs",
}
_INTERRUPTED = 130


def dispatch(arguments: list[str]) -> int:
    try:
        return _run(arguments)
    except UsageError as error:
        tell(f"repro-audit: {error}")
    except KeyboardInterrupt:
        tell("repro-audit: interrupted.")
        return _INTERRUPTED
    except Exception as error:
        if os.environ.get("REPRO_AUDIT_DEBUG"):
            raise
        tell(
            f"repro-audit: stopped by a fault of its own, {code(f'{type(error).__name__}: {error}')}. "
            "Please report it, with the output that REPRO_AUDIT_DEBUG=1 gives."
        )
    return COULD_NOT_RUN


def _run(arguments: list[str]) -> int:
    words = next((arguments[:size] for size in (2, 1) if " ".join(arguments[:size]) in _COMMANDS), [])
    is_named, name, arguments = bool(words), " ".join(words) or "audit", arguments[len(words) :]
    # Only the command that runs is imported, which keeps the start quick.
    command = import_module(f"{__package__}.{name.replace('-', '_').replace(' ', '_')}")
    others = "".join(f"\n  {other:<15}{summary}" for other, summary in _COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog=f"repro-audit {name}" if is_named else "repro-audit",
        description=command.__doc__,
        epilog=None if is_named else f"commands:{others}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"repro-audit {__version__}")
    command.add_arguments(parser)
    try:
        options = parser.parse_args(arguments)
    finally:
        flush_streams()
    options.arguments = [*words, *arguments]
    refuse_overwriting(name, options)
    return int(command.run(options))
