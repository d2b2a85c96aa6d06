"""Where set-up may connect, and what it takes over from the user's package managers."""

import os
import re
from collections.abc import Sequence

from msgspec import Struct, field

from auditor.model.errors import UsageError
from auditor.model.patterns import regex
from auditor.model.prose import code
from auditor.model.settings import ReplaySettings
from auditor.verify.proxy import destination_of
from auditor.verify.recipes import Recipe
from auditor.verify.toolchain import Toolchain

USERS_OWN = "your package manager uses it"
_CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS")
_ADDRESS = regex(r"""https?://[^\s"']+""")
_NAMES_AN_INDEX = regex(r"^[^#\n]*(?:index|registry|find-links|-[if] |url *=).*", re.MULTILINE | re.IGNORECASE)


class Access(Struct):
    allowed: dict[str, str] = field(default_factory=dict)
    """Each destination, with the reason."""
    variables: dict[str, str] = field(default_factory=dict)
    """They may hold a login, so they are never recorded, and checks do not get them."""
    home_files: dict[str, str] = field(default_factory=dict)


def access_of(settings: ReplaySettings, recipes: Sequence[Recipe], tools: Toolchain) -> Access:
    for each in (*settings.allow, *settings.allow_checks):
        if destination_of(f"https://{each}") != each:
            raise UsageError(f"{code(each)} is not a destination. Write `host:port`, in lower case.")
    access, reasons = Access(), dict.fromkeys(settings.allow, "the configuration allows it")
    for recipe in recipes:
        reasons |= _named_by(recipe)
    for replayer in {each.space.ecosystem: each.replayer for each in recipes}.values():
        user = replayer.user_settings(tools.programs)
        reasons |= dict.fromkeys(map(destination_of, user.addresses), USERS_OWN)
        access.variables |= user.variables
        access.home_files |= user.home_files
    access.allowed = {destination: why for destination, why in sorted(reasons.items()) if destination}
    for name in (name for name in _CERTIFICATES if os.path.isfile(os.environ.get(name, ""))):
        access.variables[name] = os.path.realpath(os.environ[name])
        tools.visible.add(access.variables[name])
    return access


def _named_by(recipe: Recipe) -> dict[str, str]:
    reasons: dict[str, str] = {}
    for path, packages in recipe.space.locks.items():
        reasons |= {destination_of(each.source): f"{code(path)} names it" for each in packages}
    for path in recipe.replayer.index_files(recipe.context):
        # A manifest also names its home page.
        is_code = path.endswith((".py", ".cfg"))
        for line in () if is_code else _NAMES_AN_INDEX.findall(recipe.context.repository.text(path)):
            reasons |= {destination_of(url): f"{code(path)} names it" for url in _ADDRESS.findall(line)}
    for manifest in recipe.space.manifests:
        for each in (each for each in manifest.dependencies if each.is_from_source):
            reasons[destination_of(each.git[0] if each.git else each.spec)] = f"{code(manifest.path)} names it"
    return reasons
