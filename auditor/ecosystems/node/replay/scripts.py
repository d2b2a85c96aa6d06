"""What the scripts of a `package.json` are for."""

import re

from auditor.ecosystems.replaying import RecipeContext
from auditor.model import paths
from auditor.model.spans import Source
from auditor.scope.vocabulary import DOCS, END_TO_END, LINT, TEST, has_word, names_a_test_file
from auditor.syntax.json import parse_json
from auditor.syntax.nodes import Node

RUNNERS = ("mocha", "_mocha", "jest", "vitest", "ava", "tap", "tape", "jasmine", "uvu", "lab", "borp")
_RUNS_TESTS = rf"\b(?:{'|'.join(RUNNERS)})\b|node .*--test\b|(?:scripts|service) test"
# These fail, or pass, when they find no file.
_FINDS_OWN_FILES = r"\b(?:jest|vitest)\b|(?:scripts|service) test"
_NEEDS_BROWSER = r"\b(?:karma|playwright|cypress|wdio|nightwatch|protractor|testcafe|zuul|airtap)\b"
_NOT_A_TEST = END_TO_END | LINT | {"browser", "browsers", "watch", "types", "typescript", "size", "bun", "deno"}
_MOST_SCRIPTS = 50


def manifest_of(context: RecipeContext) -> Node:
    return context.repository.peek(context.project.path, parse_json) or parse_json(Source("", "{}"))


def whole_text(context: RecipeContext, name: str) -> str:
    """Of a script, and of those that it names."""
    scripts, names = manifest_of(context)["scripts"], [name]
    for each in names:
        named = dict.fromkeys(re.findall(r"[\w:.-]+", scripts[each].text))
        names += [word for word in named if word in scripts and word not in names][: _MOST_SCRIPTS - len(names)]
    return "\n".join(scripts[each].text for each in names)


def runs_tests(context: RecipeContext, name: str) -> bool:
    text = whole_text(context, name)
    if not text or "no test specified" in text or has_word(name, _NOT_A_TEST) or re.search(_NEEDS_BROWSER, text):
        return False
    if re.fullmatch(r"(?:echo\b[^&;|]*|true|exit 0|:)(?: *&& *exit \d)?", text.strip()):
        return False
    if re.search(_FINDS_OWN_FILES, text):
        return _has_test_files(context)
    return has_word(name, TEST) or re.search(_RUNS_TESTS, text) is not None


def _has_test_files(context: RecipeContext) -> bool:
    sources = context.repository.matching(lambda name: re.search(r"\.[cm]?[jt]sx?$", name))
    return any(
        names_a_test_file(paths.basename(path)) or has_word(path, TEST | {"spec"})
        for path in sources
        if paths.is_within(path, context.project.directory) and "setuptests" not in path.lower()
    )


def builds(context: RecipeContext, name: str) -> bool:
    is_named = name.partition(":")[0] in ("build", "compile", "generate", "codegen", "bundle", "transpile")
    return is_named and bool(whole_text(context, name)) and not has_word(name, DOCS | {"storybook", "watch"})
