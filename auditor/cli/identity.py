"""Give the starting state one digest. `repro-audit identity diff OLD NEW` shows what changed between two."""

import argparse
import json

from auditor import gate
from auditor.cli import options as shared
from auditor.cli.output import PASSED, add_result_arguments, deliver, wants_json
from auditor.model.prose import shown
from auditor.repository.documents import name_within
from auditor.verify.identity import LAYERS, identity_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_repository_arguments(parser)
    add_result_arguments(parser)
    shared.add_evidence_arguments(parser)


def run(options: argparse.Namespace) -> int:
    repository, inventory = gate.survey(shared.request_of(options))
    if gather := shared.gatherer(options):
        inventory = inventory.including(gather(repository, inventory))
    identity = identity_of(
        repository, inventory, name_within(options.output, repository.root) if options.output else ""
    )
    lines = [identity["digest"]]
    for layer in LAYERS:
        lines += [
            f"{layer}:",
            *(shown(f"  - {name}: {value}") for name, value in sorted(identity["layers"][layer].items())),
        ]
    deliver(
        (json.dumps(identity, indent=2, sort_keys=True) if wants_json(options) else "\n".join(lines)) + "\n",
        options.output,
    )
    return PASSED
