"""How a Node project is installed and tried."""

from auditor.ecosystems.node.replay import commands, defaults, managers, settings
from auditor.ecosystems.replaying import Replayer

REPLAYER = Replayer(
    commands.steps_of,
    defaults.default_setup,
    defaults.default_checks,
    settings.user_settings,
    lambda context: map(context.path, (".npmrc", ".yarnrc", ".yarnrc.yml")),
    suffices=defaults.suffices,
    completed=lambda context, steps: managers.with_managers(context, defaults.completed(context, steps)),
    missing_module=r"Cannot find (?:module|package) '([^']+)",
    explain_absence=defaults.explain_absence,
    wrong_command=r"[Mm]issing script:",
)
