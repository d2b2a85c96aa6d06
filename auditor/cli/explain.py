"""Print the page of a rule: why it matters, when it fires, and how to close the gap. With no rule, list them all."""

import argparse
import json

from auditor.cli.output import PASSED, add_output_arguments, chosen_format, deliver
from auditor.model.findings import Rule
from auditor.policy.rules import load_rule, rule_ids

_FORMATS = ("markdown", "json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE")
    add_output_arguments(parser, _FORMATS)


def run(options: argparse.Namespace) -> int:
    rules = [load_rule(each) for each in ([options.rule] if options.rule else rule_ids())]
    rules.sort(key=lambda rule: rule.default.tier.rank)
    if chosen_format(options, _FORMATS, {".json": "json"}) == "json":
        entries = [
            {"id": each.id, "title": each.title, "tier": each.default.tier, "page": _page(each)} for each in rules
        ]
        text = json.dumps({"schema_version": 1, "rules": entries}, indent=2)
    elif options.rule:
        text = _page(rules[0])
    else:
        width = max(len(rule.id) for rule in rules)
        text = "\n".join(f"{rule.id:<{width}}  {rule.default.tier:<8}  {rule.title}" for rule in rules)
    deliver(text + "\n", options.output)
    return PASSED


def _page(rule: Rule) -> str:
    cases = [f"- {case.tier.title()} where {case.why}." for case in rule.cases.values()]
    tiers = "\n".join([f"- {rule.default.tier.title()}, because {rule.default.why}.", *cases])
    return f"{rule.page}\n\n## Tier\n\n{tiers}"
