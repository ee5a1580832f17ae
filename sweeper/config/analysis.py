"""Settings for what is swept, and the rules that proposals must keep."""

from typing import Any, Self

from pydantic import Field, model_validator

from sweeper.config.section import Section


class PathSettings(Section):
    """Patterns in .gitignore syntax, added to the built-in conventions."""

    exclude: tuple[str, ...] = ()
    """Never reported, edited or shown to a model. Names used there still keep code alive."""
    tests: tuple[str, ...] = ()
    """Test code, which ranks below production code."""
    generated: tuple[str, ...] = ()
    """Written by a tool."""
    vendored: tuple[str, ...] = ()
    """Copied from another project."""
    protected: tuple[str, ...] = ()
    """Refutes any proposal that touches them, under rule 8."""
    production: tuple[str, ...] = ()
    """Production code, whatever the built-in conventions say."""


class AnalysisSettings(Section):
    application: bool = False
    """The repository has no outside users, so an unused public name is dead code."""
    disable: tuple[str, ...] = ()
    """Kinds of finding to switch off."""
    keep: tuple[str, ...] = ()
    """Symbols that are in use and never reported, as `name` or `path:name` with * wildcards."""
    config_overlap: float = Field(0.6, gt=0, le=1)
    """The share of values that shared configuration must have in common (rule 2)."""
    site_packages: tuple[str, ...] = ()
    """Folders holding the repository's dependencies, read for base classes. `.venv` and `venv` are found."""
    options: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """The settings of `dead-branch` and of plug-ins, a table for each kind: `[analysis.options.KIND]`."""


class ImportBan(Section):
    source: str
    """A module or package."""
    target: str
    """The module or package that it must not start to import."""


class RepositoryRule(Section):
    """A repository's own non-negotiable. With only a text, it is for jurors and the judge to apply."""

    number: int = Field(ge=10)
    """10 or more, as 1 to 9 are built in."""
    text: str
    """The rule in plain words."""
    protect: tuple[str, ...] = ()
    """Paths that no proposal may touch."""
    forbid_imports: tuple[ImportBan, ...] = ()
    """Import directions that no patch may add."""

    @property
    def is_prose(self) -> bool:
        return not (self.protect or self.forbid_imports)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.text.strip():
            raise ValueError(f"rule {self.number} needs a text")
        return self
