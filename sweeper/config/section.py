from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A table of settings. An unknown key is a mistake, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True)
