"""JSON Schemas in the subset that client generators compile.

A simplified schema accepts all that the exact one does, so a generated client refuses no valid message.
"""

import json
from typing import Any

JsonObject = dict[str, Any]

_NULL = {"type": "null"}
# Without a format, generators choose 32 bits.
_FORMATS = {"number": "double", "integer": "int64"}
_TYPE_NAMES = {
    "array": "a list",
    "boolean": "a boolean",
    "integer": "a whole number",
    "number": "a number",
    "object": "an object",
    "string": "a string",
}


def simplify(schema: JsonObject, *, is_field: bool = False) -> JsonObject:
    """Only a field may be null or a choice among named objects. Any other union loses its type."""
    schema = describe_default(schema)
    if "anyOf" in schema:
        return _simplify_union(schema, is_field)
    # With a rule on its keys, a generator takes a map for an object of no type.
    schema.pop("propertyNames", None)
    if "patternProperties" in schema:
        (schema["additionalProperties"],) = schema.pop("patternProperties").values()
    # Java gives one name to every enum that is inside a map or a list.
    if "enum" in schema and not is_field:
        schema = _with_sentence(schema, _in_words([schema]))
        del schema["enum"]
    if "prefixItems" in schema:
        schema["items"] = {"anyOf": schema.pop("prefixItems")}
    if "properties" in schema:
        fields = schema["properties"].items()
        schema["properties"] = {name: simplify(field, is_field=True) for name, field in fields}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = simplify(schema[key])
    if schema.get("type") in _FORMATS:
        schema["format"] = _FORMATS[schema["type"]]
    return schema


def merge_objects(objects: list[JsonObject]) -> JsonObject:
    """One object with the fields of all, for a reply that is any of them: generators misread the choice."""
    choices: dict[str, list[JsonObject]] = {}
    for each in objects:
        for name, field in each["properties"].items():
            choices.setdefault(name, []).append(field)
    fields = {
        name: same[0] if all(field == same[0] for field in same) else simplify({"anyOf": same})
        for name, same in choices.items()
    }
    required = [name for name in fields if all(name in each.get("required", ()) for each in objects)]
    description = f"The fields of one of: {', '.join(each['title'] for each in objects)}."
    return {"type": "object", "description": description, "properties": fields, "required": required}


def members_of(schema: JsonObject) -> list[JsonObject]:
    """The choices of a union, however deep, without null."""
    if "anyOf" in schema:
        return [leaf for member in schema["anyOf"] for leaf in members_of(member)]
    return [] if schema == _NULL else [schema]


def _simplify_union(schema: JsonObject, is_field: bool) -> JsonObject:
    members, is_nullable = members_of(schema), _NULL in schema["anyOf"]
    notes: JsonObject = {key: schema[key] for key in ("title", "description") if key in schema}
    if len(members) > 1 and all(member.get("type") == "array" for member in members):
        members = [{"type": "array", "items": {"anyOf": [member.get("items", {}) for member in members]}}]
    is_typed = len(members) == 1 or (is_field and all("$ref" in member for member in members))
    if not is_typed or (is_nullable and not is_field):
        return _with_sentence(notes, _in_words(members))
    choices = [simplify(member, is_field=is_field) for member in members]
    if is_nullable:
        choices.append(_NULL)
    return notes | (choices[0] if len(choices) == 1 else {"anyOf": choices})


def _in_words(members: list[JsonObject]) -> str:
    """What the union said, for the reader of a schema that no longer does."""
    words = []
    for member in members:
        if "enum" in member:
            words += [f"`{value}`" for value in member["enum"]]
        elif "const" in member:
            words.append(f"`{member['const']}`")
        elif "$ref" in member:
            words.append(f"`{member['$ref'].rpartition('/')[2]}`")
        elif member.get("type") in _TYPE_NAMES:
            words.append(_TYPE_NAMES[member["type"]])
    return f"Either {' or '.join(dict.fromkeys(words))}." if len(set(words)) > 1 else ""


def describe_default(schema: JsonObject) -> JsonObject:
    """Generators take a field with a `default` as always sent, and none may be in both query and body."""
    schema = dict(schema)
    default = schema.pop("default", None)
    if default in (None, {}, []) or "const" in schema:
        return schema
    return _with_sentence(schema, f"By default `{json.dumps(default)}`.")


def _with_sentence(schema: JsonObject, sentence: str) -> JsonObject:
    description = f"{schema.get('description', '')} {sentence}".strip()
    return schema | {"description": description} if description else schema
