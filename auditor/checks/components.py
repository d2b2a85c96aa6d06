"""The baseline matrix: everything that is declared, pinned or not."""

from collections.abc import Iterator

from auditor.model.facts import Pin
from auditor.model.findings import Component
from auditor.model.inventory import Inventory
from auditor.model.packages import Dependency, LooseImport, Manifest, Project
from auditor.model.references import ActionUse, ImageUse, Origin


def list_components(inventory: Inventory) -> tuple[Component, ...]:
    found = {*_images(inventory), *_actions(inventory), *_packages(inventory)}
    return tuple(sorted(found, key=lambda each: (each.span, each.kind, each.text, each.environments, each.pin)))


def _images(inventory: Inventory) -> Iterator[Component]:
    for use in inventory.all(ImageUse):
        image = use.image
        pin = {Origin.BUILT_HERE: Pin.LOCAL, Origin.UNKNOWN: Pin.UNKNOWN}.get(use.origin, image.pin)
        version = image.tag or ("" if image.pin is Pin.DIGEST else "latest")
        environments = inventory.environments(use.site.owner)
        yield Component(image.text, "image", use.site.span, pin, environments, image.name, version)


def _actions(inventory: Inventory) -> Iterator[Component]:
    for use in inventory.all(ActionUse):
        version = use.ref[:7] if use.pin is Pin.COMMIT else use.ref
        environments = inventory.environments(use.site.owner)
        yield Component(use.text, use.kind, use.site.span, use.pin, environments, use.name, version)


def _packages(inventory: Inventory) -> Iterator[Component]:
    for manifest in (each for project in inventory.all(Project) for each in project.manifests):
        yield from (_package(inventory, manifest, dependency) for dependency in manifest.dependencies)
    for loose in inventory.all(LooseImport):
        environments = inventory.environments(loose.span.path, everywhere=True)
        yield Component(loose.package, "import", loose.span, Pin.NONE, environments, loose.package)


def _package(inventory: Inventory, manifest: Manifest, dependency: Dependency) -> Component:
    name, pin, version, path = dependency.name, dependency.pin, dependency.spec, ""
    lock = next(
        (each for each in manifest.locks if each.committed and (each.packages is None or each.holds(name))), None
    )
    if lock and pin is not Pin.LOCAL:
        path, version = lock.path, ", ".join((lock.packages or {}).get(name, ())) or version
        pin = pin if lock.path == manifest.path else Pin.LOCK
    environments = inventory.environments(manifest.path, everywhere=True)
    return Component(name, "package", dependency.span, pin, environments, name, version, path)
