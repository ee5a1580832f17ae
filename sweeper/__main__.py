import sys

if __name__ == "__main__":
    # `python -m` puts the current folder first, where a swept repository's typer.py would be run.
    if not sys.flags.safe_path:
        del sys.path[0]

    from sweeper.cli import main

    main()
