"""Reply schemas in the plain, strict form that every provider accepts, and as few tokens as may be."""

from functools import cache
from typing import Any

from pydantic import BaseModel, Field


def hint(**keywords: int) -> Any:
    """Return jSON Schema bounds that stop a small model rambling, but that no reply is rejected for."""
    return Field(json_schema_extra=dict(keywords))


@cache
def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    """Return a model's JSON schema in strict form: no references, and every field required."""
    root = model.model_json_schema()
    definitions = root.pop("$defs", {})

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        # Inlined here, as some providers would do it for us and send more than was reserved.
        if "$ref" in node:
            return plain(definitions[node["$ref"].rpartition("/")[2]])
        node = {key: value for key, value in node.items() if key not in ("title", "default")}
        if "items" in node:
            node["items"] = plain(node["items"])
        if "anyOf" in node:
            node["anyOf"] = [plain(option) for option in node["anyOf"]]
        if "properties" in node:
            node.pop("description", None)
            node["properties"] = {name: plain(field) for name, field in node["properties"].items()}
            node |= {"required": list(node["properties"]), "additionalProperties": False}
        return node

    return plain(root)


def without_array_bounds(node: dict[str, Any]) -> dict[str, Any]:
    """The schema with each array's length asked for in words."""
    node = dict(node)
    least, most = node.pop("minItems", 0), node.pop("maxItems", None)
    if most is not None:
        node["description"] = f"Exactly {most}" if least == most else f"At most {most}"
    if "items" in node:
        node["items"] = without_array_bounds(node["items"])
    if "anyOf" in node:
        node["anyOf"] = [without_array_bounds(option) for option in node["anyOf"]]
    if "properties" in node:
        node["properties"] = {name: without_array_bounds(field) for name, field in node["properties"].items()}
    return node
