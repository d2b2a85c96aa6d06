"""Why Python could not import a module, and whose fault that is."""

from collections.abc import Mapping

from auditor.ecosystems.python.first_party import FirstParty
from auditor.ecosystems.python.names import provider_of, standard_modules
from auditor.ecosystems.python.replay.setups import is_extra, is_installable
from auditor.ecosystems.replaying import ImportFailure, RecipeContext
from auditor.model import paths, shell
from auditor.model.packages import Dependency, Manifest
from auditor.model.prose import code


def explain(context: RecipeContext, module: str, installed: Mapping[str, str]) -> ImportFailure | None:
    top = module.partition(".")[0]
    if top in standard_modules():
        version = ".".join(map(str, context.runtime[:2]))
        return ImportFailure("runtime", f"It imports {code(module)}, which this Python {version} does not have.")
    if FirstParty(context.repository, [context.project.directory]).has_module(top):
        if module != top or not is_installable(context):
            return None
        return ImportFailure("not installed", f"It imports the project's own {code(module)}.", "pip install -e .")
    provider = provider_of(module, context.inventory.settings.import_names)
    names = provider.distributions if provider else ()
    if name := next((each for each in names if each in installed), ""):
        return ImportFailure(
            "changed package", f"It imports {code(module)}, which {code(name)} {installed[name]} lacks."
        )
    for manifest in context.project.manifests:
        for dependency in (each for each in manifest.dependencies if each.name in names and not each.is_conditional):
            sentence = f"It imports {code(module)}, which {code(manifest.path)} declares and set-up left out."
            return ImportFailure("not installed", sentence, _install(context, manifest, dependency))
    return ImportFailure("undeclared package", f"It imports {code(module)}, which set-up did not install. Declare it.")


def _install(context: RecipeContext, manifest: Manifest, dependency: Dependency) -> str:
    if manifest.path.endswith((".txt", ".in", ".pip")):
        return shell.join(["pip", "install", "-r", shell.operand(manifest.path)])
    if is_extra(context, dependency.group):
        return shell.join(["pip", "install", "-e", f"./{paths.parent(manifest.path)}[{dependency.group}]"])
    has_plain_range = dependency.spec.startswith(("=", "<", ">", "~=", "!"))
    return shell.join(["pip", "install", dependency.name + dependency.spec if has_plain_range else dependency.name])
