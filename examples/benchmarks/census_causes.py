"""Which differences a file's warnings explain. Each warning covers one cause, and only the parts that it names."""

import re
from collections.abc import Sequence

from census_subject import Difference

ADDED_MASS = "added mass"
_INERTIAL = "mass", "centre of mass", "inertia"
# The cause, the kinds of difference that it makes, and its warning; the group is the list of names in that.
_CAUSES = (
    (ADDED_MASS, _INERTIAL, r": ('.*) can move but had no mass or inertia to resist it"),
    ("overlap at rest", ("pair that overlaps at rest",), r"so they never collide: (.*)\. RigidOptions"),
    ("shared actuatorfrcrange", ("dof force",), r"actuatorfrcrange bounds each of (.*) alone"),
    ("anisotropic friction", ("anisotropic friction",), r"has anisotropic friction()"),
)


def cause_of(difference: Difference, warnings: Sequence[str]) -> str | None:
    for cause, kinds, pattern in _CAUSES:
        found = (re.search(pattern, warning) for warning in warnings) if difference.kind in kinds else ()
        if any(match and _names(match[1], difference) for match in found):
            return cause
    return None


def _names(listing: str, difference: Difference) -> bool:
    """A list that was cut short may hold any name."""
    if not listing or re.search(r" and \d+ more( pairs)?$", listing):
        return True
    if difference.kind == "pair that overlaps at rest":
        return any(" and ".join(names) in listing.split("; ") for names in (difference.names, difference.names[::-1]))
    return any(repr(name) in listing for name in difference.names)
