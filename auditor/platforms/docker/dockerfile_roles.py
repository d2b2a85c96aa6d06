"""The signs of what a Dockerfile is for."""

from collections.abc import Iterator
from itertools import pairwise

from auditor.model import paths
from auditor.model.patterns import regex
from auditor.model.scope import Scope
from auditor.platforms.shared import opens_with_a_disclaimer
from auditor.repository.files import Repository
from auditor.scope.signs import ScopeSign, Sign
from auditor.scope.vocabulary import INSTALLING_TEST_TOOLS, TOOL_FOLDERS, TOOLCHAIN, has_word, is_development_command
from auditor.syntax.dockerfile import Instruction, parse_dockerfile

_THE_SOURCE = regex(r"\./?|(?:\./)?(?:src|app|cmd|dist|target)(?:/\S*)?")
_SET_UP_FILE = regex(
    r"(?i).*(?:\.(?:sh|bash|conf|cnf|cfg|ini|txt|ya?ml|toml|json|lock|mod|sum|pem|crt|sql|list)\*?|entrypoint|Gemfile\*?)"
    r"|(?:\./)?(?:bin/(?:yarn|bundle)|\.?docker/.*|\.\w[\w.-]*)"
)
_COPIES_FROM_A_STAGE = r"^(?i:COPY) .{0,100}--from=[\w-]+ "
_COPIES_OR_SERVES = r"^(?i:COPY|ADD|ENTRYPOINT|EXPOSE)\b"
_SERVING_BASE = regex(r"nginx|httpd|caddy|apache|fpm|tomcat|jetty|lambda|unit|frankenphp|passenger")
_IDLES = regex(r"\W*(?:(?:/usr)?/bin/)?(?:(?:ba|z)?sh(?:\W+-[il]{1,2})?\W*|sleep\b.*|tail\b.*)")


def dockerfile_hints(repository: Repository, path: str) -> Iterator[ScopeSign]:
    if repository.placement(path).scope is not Scope.PRODUCTION:
        return
    instructions = repository.peek(path, parse_dockerfile) or []
    commands = [each.arguments.text for each in instructions if each.keyword in ("CMD", "ENTRYPOINT")]
    holds_the_code = _holds_the_code(repository, path, instructions)
    starts_a_program = any(map(_starts_a_program, instructions))
    is_among_tools = not TOOL_FOLDERS.isdisjoint(path.split("/")) and not repository.contains(path, _COPIES_OR_SERVES)
    is_toolchain = has_word("/".join(path.split("/")[-2:]), TOOLCHAIN) and not holds_the_code and not starts_a_program
    signs = {
        Sign.DISCLAIMER: opens_with_a_disclaimer(repository, path),
        Sign.TOOL_IMAGE: is_among_tools or is_toolchain,
        Sign.INSTALLS_TEST_TOOLS: _has_one_stage(instructions) and repository.contains(path, INSTALLING_TEST_TOOLS),
        Sign.HOLDS_THE_CODE: holds_the_code,
        Sign.STARTS_A_PROGRAM: starts_a_program,
        Sign.STARTS_A_SHELL: bool(commands) and not starts_a_program,
        Sign.ASSEMBLES: not _has_one_stage(instructions) and repository.contains(path, _COPIES_FROM_A_STAGE),
        Sign.DEVELOPMENT_MODE: _has_one_stage(instructions) and any(map(is_development_command, commands)),
    }
    yield from (ScopeSign(path, sign) for sign, is_present in signs.items() if is_present)


def _holds_the_code(repository: Repository, path: str, instructions: list[Instruction]) -> bool:
    """Beside a manifest, whatever it copies is the code or a build of it, except scripts, settings and manifests."""
    sources = [source for each in instructions for source in _copied(each)]
    if any(map(_THE_SOURCE.fullmatch, sources)):
        return True
    return repository.has_manifest(paths.parent(path)) and not all(map(_SET_UP_FILE.fullmatch, sources))


def _copied(instruction: Instruction) -> list[str]:
    if instruction.keyword not in ("COPY", "ADD"):
        return []
    words = [word.text.strip('[]",') for word in instruction.words()]
    return [word for word in words if word and not word.startswith("--") and "://" not in word][:-1]


def _starts_a_program(instruction: Instruction) -> bool:
    if instruction.keyword == "FROM":
        return _SERVING_BASE.search(instruction.arguments.text) is not None
    return instruction.keyword in ("CMD", "ENTRYPOINT", "EXPOSE") and not _IDLES.fullmatch(instruction.arguments.text)


def _has_one_stage(instructions: list[Instruction]) -> bool:
    """With more, one stage may be for developers and another may ship. A lone `FROM` only names an image."""
    keywords = [each.keyword for each in instructions]
    lone = sum(pair == ("FROM", "FROM") for pair in pairwise(keywords))
    return keywords.count("FROM") - lone == 1
