"""Images and CI code that are fetched by a name which can move."""

import shlex

from auditor.checks.contract import Results
from auditor.model.facts import Advice, NotChecked, Pin
from auditor.model.findings import Observation
from auditor.model.inventory import Inventory
from auditor.model.prose import code
from auditor.model.references import ActionUse, Image, ImageUse, Origin

_OWN_IMAGE = Advice("Name the tag of a release, and move it with each release. No commit can hold its own digest.")


def floating_image(inventory: Inventory) -> Results:
    for use in inventory.all(ImageUse):
        image = use.image
        if use.origin is Origin.UNKNOWN:
            yield NotChecked(use.site.span, _why_unknown(image), code(image.text))
        elif image.pin.floats and use.origin is not Origin.BUILT_HERE:
            is_own = use.origin is Origin.OWN
            gap = "has no digest, so its tag can move" if image.tag else "has no tag or digest, so it follows `latest`"
            yield Observation(
                use.site,
                image.text,
                f"{code(image.text)} {gap}.",
                _OWN_IMAGE if is_own else _digest_advice(image),
                subject=image.name,
                circumstance="own-image" if is_own else "",
                related=use.definitions,
            )


def _why_unknown(image: Image) -> str:
    if image.pin is Pin.UNKNOWN:
        return "The image depends on a value that the repository does not give."
    return "The image may be a local build, and nothing shows where it comes from."


def _digest_advice(image: Image) -> Advice:
    return Advice(
        "Look up the digest and write it after the tag. Keep the tag for people and update bots.",
        shlex.join(["docker", "buildx", "imagetools", "inspect", image.text, "--format", "{{.Manifest.Digest}}"]),
        f"{image.name}:{image.tag or 'latest'}@sha256:<digest>",
    )


def unpinned_action(inventory: Inventory) -> Results:
    for use in inventory.all(ActionUse):
        if use.pin is Pin.UNKNOWN:
            reason = "The ref depends on a value that the repository does not give."
            yield NotChecked(use.site.span, reason, code(use.text))
        elif use.pin.floats and use.advice:
            gap = "is at a ref that can move" if use.ref else "names no commit"
            yield Observation(use.site, use.text, f"The {use.kind} {code(use.text)} {gap}.", use.advice, use.name)
