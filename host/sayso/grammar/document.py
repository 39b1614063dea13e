"""A YAML file as a tree of values that know their positions, for error messages.

Scalars stay as typed, so `on` and `no` are words and not booleans.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import yaml

from sayso.base.errors import SaysoError
from sayso.base.keywords import escape_controls
from sayso.base.tables import read_text
from sayso.model.grammar import MAX_NUMBER

MAX_FILE_CHARACTERS = 200_000
_MAX_VALUES = 100_000
_MAX_DEPTH = 16
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")


@dataclass(frozen=True, eq=False)
class Value:
    content: "str | list[Value] | dict[str, Value]"
    location: str
    """The file, line and column."""
    is_quoted: bool = False

    def create_error(self, cause: str) -> SaysoError:
        return SaysoError(escape_controls(f"{self.location}: {cause}"))

    def get_text(self) -> str:
        if not isinstance(self.content, str):
            raise self.create_error("expected text; quote a text that starts with [ or {")
        if not self.content.strip() or "\0" in self.content:
            raise self.create_error("this text is empty or has a NUL character")
        return self.content.strip()

    def get_scalar(self) -> int | str:
        """Return an unquoted integer as a number, and anything else as text."""
        text = self.get_text()
        if self.is_quoted or not _INTEGER.fullmatch(text):
            return text
        return self.get_integer()

    def get_integer(self) -> int:
        if not _INTEGER.fullmatch(text := self.get_text()) or abs(int(text)) > MAX_NUMBER:
            raise self.create_error(f"expected an integer within ±{MAX_NUMBER:,}, not {text}")
        return int(text)

    def get_items(self) -> "list[Value]":
        if not isinstance(self.content, list) or not self.content:
            raise self.create_error('expected a list of one or more items, each after "- "')
        return self.content

    def get_mapping(self) -> "dict[str, Value]":
        if self.content == "":
            return {}
        if not isinstance(self.content, dict):
            raise self.create_error('expected "key: value" pairs')
        return self.content

    def get_fields(
        self, required: Collection[str], optional: Collection[str]
    ) -> "dict[str, Value]":
        """Return a mapping that has every `required` key, and no others but `optional` ones."""
        fields, allowed = self.get_mapping(), [*required, *optional]
        for key, value in fields.items():
            if key not in allowed:
                raise value.create_error(
                    f'"{key}" is not supported here{suggest_name(key, allowed)}'
                )
        for key in required:
            if key not in fields:
                raise self.create_error(f'"{key}" is missing')
        return fields


def suggest_name(name: str, names: Collection[str]) -> str:
    """Return the end of an error message that offers the nearest of `names`, if any is near."""
    by_key = {candidate.lower(): candidate for candidate in names}
    matches = get_close_matches(name.lower(), by_key, 1)
    return f'; did you mean "{by_key[matches[0]]}"?' if matches else ""


def read_document(path: Path) -> Value:
    text = read_text(path, "UTF-8").replace("\u00a0", " ")  # Web pages indent with these.
    if len(text) > MAX_FILE_CHARACTERS:
        raise SaysoError(f"{path}: longer than the limit of {MAX_FILE_CHARACTERS:,} characters")
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        location = _format_location(path, error.problem_mark)
        hint = "check the indentation, and quote each sentence"
        raise SaysoError(f"{location}: invalid YAML ({error.problem}); {hint}") from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise SaysoError(f"{path}, line {line}: invalid YAML (a control character)") from error
    except RecursionError as error:
        raise SaysoError(f"{path}: nested deeper than {_MAX_DEPTH} levels") from error
    if root is None:
        raise SaysoError(f"{path}: the grammar is empty")
    value_count = 0

    def convert_node(node: yaml.Node, depth: int, mark: yaml.Mark) -> Value:
        nonlocal value_count
        value_count += 1
        location = _format_location(path, mark)
        if depth > _MAX_DEPTH or value_count > _MAX_VALUES:  # Aliases can repeat without bound.
            raise SaysoError(f"{location}: over {_MAX_DEPTH} levels or {_MAX_VALUES:,} values")
        if isinstance(node, yaml.ScalarNode):
            return Value(node.value, location, node.style is not None)
        if isinstance(node, yaml.SequenceNode):
            items = [convert_node(item, depth + 1, item.start_mark) for item in node.value]
            return Value(items, location)
        mapping = {}
        for key_node, item in node.value:
            key = convert_node(key_node, depth + 1, key_node.start_mark)
            if not isinstance(key.content, str) or key.get_text() in mapping:
                raise key.create_error("this key is not text, or is given twice")
            mapping[key.get_text()] = convert_node(item, depth + 1, key_node.start_mark)
        return Value(mapping, location)

    return convert_node(root, 0, root.start_mark)


def _format_location(path: Path, mark: yaml.Mark | None) -> str:
    return f"{path}, line {mark.line + 1}, column {mark.column + 1}" if mark else str(path)
