"""What the models are told, one file for each job."""

from functools import cache
from importlib.resources import files


@cache
def read_prompt(name: str) -> str:
    return files(__name__).joinpath(f"{name}.md").read_text(encoding="utf-8").strip()
