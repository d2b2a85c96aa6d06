"""A replay record as an in-toto statement of provenance."""

from typing import Any

from auditor import __version__
from auditor.verify.record import Record


def statement(record: Record) -> dict[str, Any]:
    """With no output file, the subject is the fingerprint."""

    def described(name: str, value: str) -> dict[str, Any]:
        return {"name": name.removeprefix("file "), "digest": {"sha256": value.split()[0].removeprefix("sha256:")}}

    def files(table: dict[str, str]) -> list[dict[str, Any]]:
        return [
            described(name, value)
            for name, value in table.items()
            if name.startswith("file ") and value.startswith("sha256:")
        ]

    container = record.get("container", {})
    definition = {
        "buildType": "urn:repro-audit:verify:1",
        "externalParameters": record["plan"],
        "internalParameters": {
            "inputs": record["inputs"],
            "host": record["layers"]["host"],
            "sandboxed": record["sandboxed"],
        },
        "resolvedDependencies": [
            {"name": "source", "digest": {"gitCommit": record["commit"]}},
            *files(record["layers"]["language"]),
            *(described(name, digest) for name, digest in container.get("bases", {}).items()),
        ],
    }
    builder = {
        "id": "urn:repro-audit:" + ("bubblewrap" if record["sandboxed"] else "unconfined"),
        "version": {"repro-audit": __version__},
    }
    if container:
        engine = container["engine"].lower()
        builder = {
            "id": f"urn:repro-audit:{engine}",
            "version": {"repro-audit": __version__, engine: container["version"]},
        }
        built = {key: container[key] for key in ("file", "context", "target", "arguments")}
        definition["externalParameters"] = record["plan"] | {"container": built}
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": files(record["runs"][0]["results"]) or [described("replay-fingerprint", record["fingerprint"])],
        "predicateType": "https://slsa.dev/provenance/v1",
        "predicate": {"buildDefinition": definition, "runDetails": {"builder": builder}},
    }
