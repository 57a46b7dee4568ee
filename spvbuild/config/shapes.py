"""Describes what a TOML value may be. One description both checks a value and gives its JSON Schema."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from spvbuild.errors import UsageError, suggestion


class Place(NamedTuple):
    file: str
    key: str = ""

    def child(self, key: str | int) -> "Place":
        step = f"[{key}]" if isinstance(key, int) else f".{key}" if self.key else key
        return Place(self.file, self.key + step)

    def __str__(self) -> str:
        return f"{self.file}: {self.key}" if self.key else self.file

    def error(self, message: str) -> UsageError:
        return UsageError(f"{self}: {message}")


class Shape(NamedTuple):
    types: tuple[type, ...]
    expected: str
    convert: Callable[[Any, Place], Any]
    schema: dict[str, Any]

    def read(self, value: object, place: Place) -> Any:
        if not isinstance(value, self.types) or (isinstance(value, bool) and bool not in self.types):
            raise place.error(f"expected {self.expected}, found {value!r:.60}")
        return self.convert(value, place)

    def about(self, description: str) -> "Shape":
        return self._replace(schema={"description": description, **self.schema})

    def then(self, refine: Callable[[Any], Any]) -> "Shape":
        """`refine` converts the value further, and raises UsageError with the cause alone."""

        def convert(value: Any, place: Place) -> Any:
            value = self.convert(value, place)
            try:
                return refine(value)
            except UsageError as error:
                raise place.error(str(error)) from None

        return self._replace(convert=convert)


BOOLEAN = Shape((bool,), "true or false", lambda value, _: value, {"type": "boolean"})
INTEGER = Shape((int,), "an integer", lambda value, _: value, {"type": "integer"})
NUMBER = Shape((int, float), "a number", lambda value, _: value, {"type": "number"})


def text(pattern: str = r"[^\x00-\x1f]+", meaning: str = "one line of text") -> Shape:
    def convert(value: str, place: Place) -> str:
        if not re.fullmatch(pattern, value):
            raise place.error(f"{value!r:.80} is not {meaning}")
        return value

    return Shape((str,), "a string", convert, {"type": "string", "pattern": f"^(?:{pattern})$"})


def choice(noun: str, options: Collection[str]) -> Shape:
    def convert(value: str, place: Place) -> str:
        if value not in options:
            raise place.error(f"unknown {noun} '{value}'{suggestion(value, list(options))}")
        return value

    return Shape((str,), "a string", convert, {"enum": list(options)})


def list_of(item: Shape, *, may_be_empty: bool = True) -> Shape:
    def convert(values: list[Any], place: Place) -> tuple[Any, ...]:
        if not values and not may_be_empty:
            raise place.error("the list is empty")
        return tuple(item.read(value, place.child(index)) for index, value in enumerate(values))

    schema = {"type": "array", "items": item.schema, "minItems": int(not may_be_empty)}
    return Shape((list, tuple), "a list", convert, schema)


def map_of(key: Shape, item: Shape) -> Shape:
    def convert(values: dict[Any, Any], place: Place) -> dict[Any, Any]:
        return {key.read(str(k), place): item.read(v, place.child(str(k))) for k, v in values.items()}

    schema = {"type": "object", "propertyNames": key.schema, "additionalProperties": item.schema}
    return Shape((dict,), "a table", convert, schema)


def table(fields: Mapping[str, Shape], required: Collection[str] = ()) -> Shape:
    def convert(values: dict[str, Any], place: Place) -> dict[str, Any]:
        for key in values:
            if key not in fields:
                raise place.error(f"unknown key '{key}'{suggestion(str(key), list(fields))}")
        for key in required:
            if key not in values:
                raise place.error(f"the key '{key}' is missing")
        return {key: fields[key].read(value, place.child(key)) for key, value in values.items()}

    schema = {
        "type": "object",
        "properties": {key: shape.schema for key, shape in fields.items()},
        "required": list(required),
        "additionalProperties": False,
    }
    return Shape((dict,), "a table", convert, schema)


def either(*shapes: Shape) -> Shape:
    """The value's type picks the shape."""

    def convert(value: Any, place: Place) -> Any:
        return next(shape for shape in shapes if isinstance(value, shape.types)).read(value, place)

    return Shape(
        tuple(kind for shape in shapes for kind in shape.types),
        " or ".join(shape.expected for shape in shapes),
        convert,
        {"anyOf": [shape.schema for shape in shapes]},
    )
