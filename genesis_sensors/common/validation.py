"""The base of all option records, and the field types that they share."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, NoReturn

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, Strict, TypeAdapter, ValidationError

from ..errors import ArgumentError

MAX_COUNT = 1_000_000  # of whatever each step repeats or stores: at this many, one step takes seconds

Number = Annotated[float, Strict(), Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
Integer = Annotated[int, Strict()]
Count = Annotated[Integer, Field(ge=0)]
PositiveCount = Annotated[Integer, Field(ge=1)]
Repeats = Annotated[PositiveCount, Field(le=MAX_COUNT)]
Length = Annotated[PositiveCount, Field(lt=2**63)]  # a cap that costs nothing, but must fit a machine integer
Vector2 = tuple[Number, Number]
Vector3 = tuple[Number, Number, Number]
Vector4 = tuple[Number, Number, Number, Number]
Color = Annotated[tuple[Fraction, ...], Field(min_length=3, max_length=4)]


def plain(value: Any) -> Any:
    """Turn NumPy and torch values into Python numbers and lists, at any depth."""
    if isinstance(value, np.generic | np.ndarray) or hasattr(value, "detach"):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value


def brief(value: Any) -> str:
    """A value as an error message quotes it: on one line, and cut short if long."""
    text = " ".join(repr(value).split())
    return text if len(text) <= 80 else text[:77] + "..."


_Model: Any = BaseModel  # hides the fields' types from callers' checkers: lists, arrays and scalars are accepted too


class Options(_Model):
    """A frozen record of validated keyword options. A validator reports a fault by raising `ValueError`.

    `_passed_over` gives the type of each option of Genesis that has no use here. Those are checked, and then dropped.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True, defer_build=True)
    _passed_over: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, /, *positional: Any, **options: Any) -> None:
        if positional:
            raise ArgumentError(f"{self._title()} takes keywords only; got {brief(positional[0])} without one.")
        kept = {name: plain(value) for name, value in options.items()}
        for name in (name for name in options if name in self._passed_over):
            try:
                TypeAdapter(self._passed_over[name]).validate_python(kept.pop(name))
            except ValidationError as error:
                raise ArgumentError(self._explain_value(error, name, options[name])) from None
        try:
            super().__init__(**kept)
        except ValidationError as error:
            raise ArgumentError(self._explain(error, options)) from None

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise ArgumentError(f"{type(self).__name__} is frozen: pass {name}={brief(value)} when you create it.")

    def _refuse(self, reason: str, *names: str) -> None:
        """For a validator, of options that mean nothing as the others stand."""
        for name in names:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"{name}={getattr(self, name)} would do nothing, as {reason}; leave it out")

    @classmethod
    def _title(cls) -> str:
        """The options of a call are named after it."""
        return cls.__name__.removesuffix("_options")

    @classmethod
    def _explain(cls, error: ValidationError, options: dict[str, Any]) -> str:
        fault = error.errors()[0]
        if not fault["loc"]:
            return f"{cls._title()}: {_reason(error)}."
        name = str(fault["loc"][0])
        if fault["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name, cls.model_fields, n=1)
            advice = (
                f"Did you mean {close[0]!r}?" if close else f"Its options are: {', '.join(cls.model_fields) or 'none'}."
            )
            return f"{cls._title()} has no option {name!r}. {advice}"
        if name not in options:
            return f"{cls._title()} needs the option {name!r}."
        return cls._explain_value(error, name, options[name])

    @classmethod
    def _explain_value(cls, error: ValidationError, name: str, value: Any) -> str:
        reason = _reason(error)
        return f"{cls._title()}({name}={brief(value)}): {reason[0].lower()}{reason[1:]}."


def _reason(error: ValidationError) -> str:
    fault = error.errors()[0]
    return "too few values" if fault["type"] == "missing" else fault["msg"].removeprefix("Value error, ").rstrip(".")
