"""`sweeper nightly`."""

from pathlib import Path
from typing import Annotated

import typer

from sweeper.cli.options import Config, Ray
from sweeper.cli.terminal import TerminalProgress, counted, printable
from sweeper.errors import ExitCode, SweeperError

PASSES_OPTIONS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


def nightly(
    context: typer.Context,
    source: Annotated[
        str, typer.Argument(metavar="GIT_URL|LIST.toml", help="One repository, or a file that lists them.")
    ],
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="Keeps the clones, databases and reports.")],
    open_prs: Annotated[bool, typer.Option("--open-prs", help="Also open or update pull requests.")] = False,
    budget: Annotated[
        int | None, typer.Option(metavar="TOKENS", min=0, help="The cap on tokens for the whole night.")
    ] = None,
    config: Config = None,
    ray: Ray = None,
) -> None:
    """Fetch, sweep and report on one repository or many.

    A repository that fails does not stop the others. Any further options go to each sweep.
    FOLDER/settings/config.toml, if it is there, is the default for --config.

    \b
    Examples:
      sweeper nightly https://git.example.com/team/project.git state
      sweeper nightly repositories.toml state --budget 2000000 --ray auto --open-prs
    """
    from sweeper.config.loading import trusted_budget
    from sweeper.nightly.night import NightOptions, report_on_all, run_night
    from sweeper.nightly.repositories import read_repositories, shared_config

    if not source or not folder or source.startswith("-") or folder.startswith("-"):
        raise typer.BadParameter("Give a git URL or a list, and then a folder, before any option for sweeps.")
    state = Path(folder).expanduser().absolute()
    config = config or shared_config(state)
    repositories = read_repositories(source, state, config)
    is_list = repositories[0].folder != state
    if budget is None and is_list:
        budget = trusted_budget(config)
    options = NightOptions(tokens=budget, ray=ray, open_prs=open_prs, sweep_options=context.args)
    visits = sorted(run_night(repositories, options, TerminalProgress()), key=lambda visit: visit.name)

    print()
    width = max(len(visit.name) for visit in visits)
    for visit in visits:
        result = f"failed: {visit.failure}" if visit.failure else "done"
        print(printable(f"{visit.name:<{width}}  {visit.tokens:>9,} tokens  {result}"))
    if budget is not None:
        print(f"Charged {counted(sum(visit.tokens for visit in visits), 'token')} of {budget:,}.")
    if is_list and (page := report_on_all(repositories, state, TerminalProgress())):
        print(printable(f"The report on all of them: {page}"))
    if failed := [visit.name for visit in visits if visit.failure]:
        raise SweeperError(f"The night failed for {', '.join(failed)}.")
    if any(visit.has_new_debt for visit in visits):
        raise typer.Exit(ExitCode.FINDINGS)
