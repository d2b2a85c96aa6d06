"""What a record says of a replay in a container."""

from collections.abc import Iterator
from typing import Any

from auditor import __version__
from auditor.model.prose import code, listing, redact
from auditor.repository.state import digest_of
from auditor.verify.containers.planning import ContainerPlan
from auditor.verify.plan import ReplayPlan
from auditor.verify.verdict import ReplayVerdict


def added_to(record: dict[str, Any], wanted: ContainerPlan, plan: ReplayPlan) -> dict[str, Any]:
    """Before the runs, and again with what they came upon. The machine that counts is the engine's."""
    definition, engine = wanted.definition, wanted.engine
    entry = {
        "engine": engine.name if engine else "",
        "version": engine.version if engine else "",
        "why": wanted.why,
        "file": definition.file,
        "why_this_file": definition.why,
        "dockerfile": definition.dockerfile,
        "image": definition.image,
        "context": definition.context or ".",
        "target": definition.target,
        "arguments": [redact(f"{name}={value}") for name, value in definition.arguments.items()],
        "omissions": list(dict.fromkeys(each.text for each in definition.omissions)),
        "bases": wanted.bases,
        "images": wanted.images,
    }
    host = dict(plan.tools.versions)
    if engine:
        host |= {
            "engine": f"{engine.name} {engine.version}",
            "kernel": engine.kernel,
            "architecture": engine.architecture,
        }
    image = record["layers"]["image"] | wanted.bases
    image["build settings"] = digest_of([entry[key] for key in ("file", "context", "target", "arguments")])
    return record | {
        "runner": f"repro-audit {__version__}, in {engine.name if engine else 'a container'}",
        "layers": record["layers"] | {"host": host, "image": image},
        "plan": record["plan"] | {"left_out": plan.left_out},
        "container": entry,
    }


def hint(wanted: ContainerPlan, verdict: ReplayVerdict) -> str:
    """Follows a summary that names an option. With commands of the user's own, the sandbox is the default."""
    if verdict in (ReplayVerdict.SETUP_ONLY, ReplayVerdict.PLAN_WRONG) and not wanted.is_asked_for:
        return " Add `--container` too."
    return ""


def boundary(wanted: ContainerPlan) -> Iterator[str]:
    yield (
        "Enforced: a build of the committed tree alone without the cache, and checks with no network, no capabilities, "
        "no new privileges and no folder of this machine."
    )
    yield (
        "**Not enforced: the network of the build and of set-up, which is open and not recorded.** `allow` and "
        "`allow-checks` do not apply. The engine's own settings do."
    )
    yield "Not started: services, and the image's entry point. Not compared: the installed packages with the lock."
    yield "Not fixed: the clock, the kernel's random numbers, and what the build downloads."
    if wanted.local_bases:
        names = listing(map(code, wanted.local_bases), 5)
        yield f"Not fetched, as the engine had them: {names}. A registry may now give other images, or none."
    yield from dict.fromkeys(wanted.remarks)
