"""What a patch may take along from a file, once it has removed the last code there that used it."""

from msgspec import Struct

from sweeper_analyzers.style import Style


class Leftovers(Struct, frozen=True):
    """`semantic.orphans.leftovers_in` works these out, and `rewriting.tidying.tidy` removes them."""

    imports: tuple[str, ...] = ()
    """Their symbols. They may go in any combination."""
    loaders: dict[str, tuple[str, ...]] = {}
    """Imports that must load what they do. Each may go while one of the others listed with it stays."""
    helpers: tuple[str, ...] = ()
    """Private top-level definitions that only this file's code uses."""
    fixtures: tuple[str, ...] = ()
    """Variables such as a logger, which are no reason to keep an otherwise empty file."""
    file: bool = False
    """Whether the file itself may go, once no code is left in it."""
    mark: str = Style().unused_import_mark
    """The comment which tells the project's checkers that an unused import is meant."""
