"""The values that Genesis takes for the options that we pass over, where our own field types do not describe them."""

from enum import Enum
from typing import Annotated, Any

from pydantic import AfterValidator, Field

# Genesis also reads a number from text, such as the "1e-5" that YAML leaves as a string.
AnyNumber = Annotated[float, Field(allow_inf_nan=False)]
AtLeastZero = Annotated[AnyNumber, Field(ge=0)]
AboveZero = Annotated[AnyNumber, Field(gt=0)]
ZeroToOne = Annotated[AnyNumber, Field(ge=0, le=1)]


def _switch(value: Any) -> None:
    if value not in (True, False, None):
        raise ValueError("give True or False")


def _record(value: Any) -> None:
    if isinstance(value, str | bytes | int | float | list):
        raise ValueError("give a record of options, or None")


Switch = Annotated[Any, AfterValidator(_switch)]  # Genesis only tests its truth, so 0, 1 and None will do too
Record = Annotated[Any, AfterValidator(_record)]  # of a class that only Genesis has


def member_of(kind: type[Enum]) -> Any:
    """The type of a member of `kind` or of Genesis's enum of that name, or of a member's name or number there."""
    names = list(kind.__members__)

    def check(value: Any) -> None:
        is_member = isinstance(value, Enum) and type(value).__name__ == kind.__name__
        if not (is_member or value in names or (type(value) is int and 0 <= value < len(names))):
            raise ValueError(f"give one of {', '.join(f'gs.{kind.__name__}.{name}' for name in names)}")

    return Annotated[Any, AfterValidator(check)]
