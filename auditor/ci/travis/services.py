"""The databases that Travis starts on the job's own machine."""

from auditor.ci.travis.matrix import system_of
from auditor.ci.travis.settings import Settings
from auditor.model.jobs import Container
from auditor.model.spans import Value

# Each name, with the image that holds the same server.
_IMAGES = {
    "postgresql": "postgres",
    "redis-server": "redis",
    "mongodb": "mongo",
    "memcache": "memcached",
    "rabbitmq-server": "rabbitmq",
    **{name: name for name in "redis mysql mariadb memcached rabbitmq elasticsearch couchdb cassandra neo4j".split()},
}
# Travis's own servers let their administrator in with no password.
_VARIABLES = {
    "postgres": (("POSTGRES_HOST_AUTH_METHOD", "trust"),),
    "mysql": (("MYSQL_ALLOW_EMPTY_PASSWORD", "yes"),),
}


def services_of(settings: Settings) -> list[Container]:
    """An addon starts its server too, at the version that it names."""
    if not system_of(settings).startswith("linux"):
        return []
    named = {_IMAGES.get(each.text.lower(), ""): ("", each.span) for each in settings.get("services", ())}
    for addon in ("postgresql", "mariadb"):
        for version in (each for each in settings.get(f"addons.{addon}", [])[:1] if each.text):
            named[_IMAGES[addon]] = f":{version.text}", version.span
    return [
        Container(Value(image + tag), span, is_service=True, variables=_VARIABLES.get(image, ()))
        for image, (tag, span) in named.items()
        if image
    ]
