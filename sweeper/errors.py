"""Failures that the user can mend, and the exit codes that name them."""

from enum import IntEnum


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    """Bad input or a failed dependency; one line on stderr names the cause."""
    USAGE = 2
    FINDINGS = 3
    INTERRUPTED = 130


class SweeperError(Exception):
    """Shown as one line, without a traceback. The message names the cause and the mend."""
