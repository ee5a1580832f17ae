"""The command line. Commands parse arguments, call one function and print.

Every command module is imported at each start, so each imports its heavy libraries inside its functions.
"""

import atexit
import gc
import io
import signal
import sys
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


class _Commands(TyperGroup):
    """Turns the failures that a user can mend into one line and an exit code."""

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

    \b
    Examples:
      sweeper sweep      find the debt in this repository
      sweeper backlog    list it, best first
      sweeper show ID    read one proposal and its diff
      sweeper next       get a cleanup to write yourself
      sweeper batch      turn the ready patches into branches
    """


app.command()(sweep.sweep)
app.command()(backlog.backlog)
app.command()(show.show)
app.command()(why.why)
app.command()(sql.sql)
app.command("next")(tasks.next_task)
app.command()(tasks.submit)
app.command()(triage.triage)
app.command()(triage.dismiss)
app.command()(triage.approve)
app.command()(triage.reopen)
app.command()(implement.implement)
app.command()(batch.batch)
app.command(context_settings=nightly.PASSES_OPTIONS_ON)(nightly.nightly)
app.command()(check.check)
app.command()(verify.verify)
app.command()(report.report)
app.command()(report.export)
app.command()(backfill.backfill)
app.command()(council.review)
app.command()(council.council)
app.command()(calibrate.calibrate)
app.command()(onboarding.init)
app.command()(onboarding.doctor)
app.command()(skill.skill)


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
