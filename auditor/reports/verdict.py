"""The result in a line or two."""

from auditor.model.findings import Report, Tier
from auditor.model.prose import count
from auditor.reports.gaps import gaps_of


def outcome(report: Report) -> str:
    word = "FAIL" if report.blocking else "PASS" if report.fail_on else "OFF"
    return word if report.complete else f"{word}, but incomplete" if word == "PASS" else f"{word}, and incomplete"


def fixes_by_tier(report: Report) -> dict[Tier, int]:
    gaps = gaps_of(report.findings)
    return {tier: sum(len(gap.fixes) for gap in gaps if gap.tier is tier) for tier in Tier}


def tally(report: Report) -> str:
    counts = fixes_by_tier(report)
    if not report.findings:
        return "No findings"
    text = ", ".join(f"{number} {tier.title()}" for tier, number in counts.items())
    return text + (f", in {len(report.findings)} places" if len(report.findings) > sum(counts.values()) else "")


def headline(report: Report) -> str:
    return f"Gate: {outcome(report)}. {tally(report)}."


def closing_line(report: Report) -> str:
    """The verdict, what to do first, and how much the audit could not judge."""
    sentences = [headline(report)]
    if report.findings:
        rule = report.findings[0].rule
        sentences.append(f"Next: {rule.remedy[0].lower()}{rule.remedy[1:]} (`repro-audit explain {rule.id}`).")
    if report.not_checked:
        sentences.append(f"Not checked: {count(len(report.not_checked), 'item')}.")
    return " ".join(sentences)
