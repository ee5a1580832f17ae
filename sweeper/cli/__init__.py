"""The command line. Commands parse arguments, call one function and print.

Every command module is imported at each start, so each imports its heavy libraries inside its functions.
"""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from sweeper.cli import (
    backfill,
    backlog,
    batch,
    calibrate,
    check,
    council,
    implement,
    nightly,
    onboarding,
    report,
    show,
    skill,
    sql,
    sweep,
    tasks,
    triage,
    verify,
    why,
)
from sweeper.cli.terminal import tell
from sweeper.errors import ExitCode, SweeperError

_GROUPS: dict[str, dict[str, Callable[..., None]]] = {
    "The common path, in order": {
        "sweep": sweep.sweep,
        "backlog": backlog.backlog,
        "show": show.show,
        "triage": triage.triage,
        "batch": batch.batch,
    },
    "Decide": {"approve": triage.approve, "dismiss": triage.dismiss, "reopen": triage.reopen},
    "Write a cleanup": {"next": tasks.next_task, "submit": tasks.submit, "implement": implement.implement},
    "Check a change": {"check": check.check, "verify": verify.verify},
    "Explore": {
        "report": report.report,
        "why": why.why,
        "sql": sql.sql,
        "export": report.export,
        "backfill": backfill.backfill,
    },
    "Ask the models": {
        "review": council.review,
        "council": council.council,
        "calibrate": calibrate.calibrate,
    },
    "Set up and schedule": {
        "init": onboarding.init,
        "doctor": onboarding.doctor,
        "skill": skill.skill,
        "nightly": nightly.nightly,
    },
}


class _Commands(TyperGroup):
    """The commands, with a grouped `--help` and one way to fail."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands under their headings. Typer does so only with rich, which is slow to import."""
        width = max(map(len, self.commands))
        for heading, names in _GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(name.ljust(width), self.commands[name].get_short_help_str(limit=200)) for name in names]
                )

    def invoke(self, ctx: Any) -> None:
        """Run the command, turning an expected error or Ctrl-C into one line and an exit code."""
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            raise  # The reader has seen enough, and typer ends quietly.
        except (SweeperError, OSError) as error:
            tell(f"error: {error}")
            raise typer.Exit(ExitCode.FAILED) from None
        except (KeyboardInterrupt, typer.Abort):
            tell("Interrupted.")
            raise typer.Exit(ExitCode.INTERRUPTED) from None


app = typer.Typer(
    name="sweeper",
    cls=_Commands,
    no_args_is_help=True,
    rich_markup_mode=None,
    # A plain traceback shows no local variables, which may hold keys.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"sweeper {version('debt-sweeper')}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find Python code to consolidate or delete, and make patches that can be merged.

    Start with `sweeper sweep` in your repository. `sweeper COMMAND --help` has examples.
    """


for _group in _GROUPS.values():
    for _name, _command in _group.items():
        _settings = nightly.PASSES_OPTIONS_ON if _command is nightly.nightly else None
        app.command(_name, context_settings=_settings)(_command)


def main() -> None:
    """Set up the process (garbage collection, signals, output) and run the command line."""
    # Importing makes many objects and no garbage.
    gc.set_threshold(100_000)
    # A scheduler's SIGTERM unwinds as Ctrl-C does, so workers stop and temporary files go.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Python's last collections are a tenth of a short command, and free only what the system is about to.
    atexit.register(gc.freeze)
    app(prog_name="sweeper")
