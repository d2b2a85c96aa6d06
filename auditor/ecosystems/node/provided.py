"""Module names that need no package of their own."""

import re
from collections.abc import Container

# `sqlite`, `test` and `sea` are built in only with the `node:` prefix.
BUILT_IN = frozenset(
    "assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns domain "
    "events fs http http2 https inspector module net os path perf_hooks process punycode querystring readline repl "
    "stream string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib".split()
)
FROM_THE_HOST = frozenset(
    "vscode atom k6 bun pnpapi meteor original-fs phantom webpage casper system sdk chrome gi uxp photoshop sketch "
    "cordova wix-window wix-data wix-location @kit @ohos @system @minecraft".split()
)
# A framework, and the modules that it makes up or brings with it as part of its own interface.
_BY_FRAMEWORK = {
    "@docusaurus/core": r"@(?:theme(?:-\w+)?|site|generated|docusaurus)/.*",
    "nuxt": r"vue|vue-router|h3|nitropack|ofetch|@nuxt/(?:kit|schema)",
    "vitepress": r"vue|@theme/.*",
    "vuepress": r"vue|@(?:theme|internal|temp|source|vuepress)/.*",
    "next": r"server-only|client-only|styled-jsx",
    "gatsby": r"@reach/router",
    "ember-source": r"ember|rsvp|require|@(?:ember|glimmer|ember-data)/.*",
    "ember-cli": r"ember|rsvp|require|@(?:ember|glimmer|ember-data)/.*",
    "unocss": r"uno\.css",
    "vite-plugin-windicss": r"windi\.css",
    "vite": r"@vite/.*",
    "jest": r"@jest/globals",
    "react-native-dotenv": r"@env",
    "@wordpress/scripts": r"@wordpress/.*|react|react-dom|jquery|lodash|moment",
    "@redwoodjs/core": r"src|types|api|web",
    "umi": r"@@/.*",
    "contentlayer2": r"contentlayer",
}


def is_provided(package: str, declared: Container[str]) -> bool:
    if package in BUILT_IN or package in FROM_THE_HOST or package.partition("/")[0] in FROM_THE_HOST:
        return True
    return any(name in declared and re.fullmatch(pattern, package) for name, pattern in _BY_FRAMEWORK.items())
