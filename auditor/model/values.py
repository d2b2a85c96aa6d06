"""Frozen dataclasses that are quick to define."""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(kind: type[T]) -> type[T]:
    """Like `dataclass(frozen=True)`, but it is mypy that refuses an assignment.

    The standard form compiles six methods for each class, which took a quarter of a small audit.
    """
    # Without a docstring, `dataclass` works one out from the signature.
    kind.__doc__ = kind.__doc__ or kind.__name__
    made: Any = dataclass(kind, repr=False, eq=False)
    values = attrgetter("__class__", *(each.name for each in fields(made) if each.compare))
    made.__eq__ = lambda self, other: values(self) == values(other) if type(self) is type(other) else NotImplemented
    made.__hash__ = lambda self: hash(values(self))
    made.__repr__ = _shown
    return kind


def _shown(value: Any) -> str:
    parts = (f"{each.name}={getattr(value, each.name)!r}" for each in fields(value) if each.repr)
    return f"{type(value).__name__}({', '.join(parts)})"
