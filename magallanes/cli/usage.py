"""What Typer says about the commands: their list in `--help`, and the error for words that are left over."""

from collections import defaultdict
from typing import Any

from typer._click import Context, HelpFormatter
from typer._click.exceptions import UsageError
from typer.core import TyperCommand, TyperGroup

_LEFT_OVER = "Put a text of several words in quotes. Give each source its own --source, or name their folder."


class Commands(TyperGroup):
    def invoke(self, ctx: Context) -> Any:
        try:
            return super().invoke(ctx)
        except UsageError as error:
            if error.message.startswith("Got unexpected extra argument"):
                error.message += f". {_LEFT_OVER}"
            raise

    def format_commands(self, ctx: Context, formatter: HelpFormatter) -> None:
        """List each command under its `rich_help_panel`, which Typer heeds only in its boxed help."""
        longest_name = max(map(len, self.commands))
        topics = defaultdict(list)
        for name, command in self.commands.items():
            assert isinstance(command, TyperCommand | TyperGroup)
            topics[str(command.rich_help_panel)].append((name.ljust(longest_name), command.get_short_help_str(100)))
        for topic, rows in topics.items():
            with formatter.section(topic):
                formatter.write_dl(rows)
