"""The list of commands in `--help`, under a heading for each topic. Typer has headings only in its boxed help."""

from collections import defaultdict

from typer._click import Context, HelpFormatter
from typer.core import TyperCommand, TyperGroup


class ByTopic(TyperGroup):
    """Takes a command's `rich_help_panel` for its topic."""

    def format_commands(self, ctx: Context, formatter: HelpFormatter) -> None:
        longest_name = max(map(len, self.commands))
        topics = defaultdict(list)
        for name, command in self.commands.items():
            assert isinstance(command, TyperCommand | TyperGroup)
            topics[str(command.rich_help_panel)].append((name.ljust(longest_name), command.get_short_help_str(100)))
        for topic, rows in topics.items():
            with formatter.section(topic):
                formatter.write_dl(rows)
