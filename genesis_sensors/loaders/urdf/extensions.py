"""Reading the tags that simulators add to URDF, and remembering which of them were used.

A value that cannot be used is no error, since other programs load the file in spite of it. It stays unread, and the
file's warning names it.
"""

from collections.abc import Iterable

from ..xml_tree import Element

LARGEST = 1e14  # under the limit that `finishing` puts on a model's figures, so such a value is left unread instead

_FLAGS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


class Extensions:
    def __init__(self, robot: Element) -> None:
        self.used: set[Element] = set()
        self._gazebo: dict[str, list[Element]] = {}
        for block in robot.find_all("gazebo"):
            self._gazebo.setdefault(block.attributes.get("reference", ""), []).append(block)

    def gazebo(self, reference: str, *paths: str) -> list[Element]:
        """What the <gazebo> blocks hold about a link or joint, or about the robot if `reference` is empty."""
        return [found for block in self._gazebo.get(reference, []) for path in paths for found in block.find_all(path)]

    def take(self, elements: Iterable[Element], low: float = 0.0, high: float = LARGEST) -> float | None:
        """The first number within the bounds. The elements that give it count as used, and the others do not."""
        values = {each: value for each in elements if (value := scalar(each)) is not None and low <= value <= high}
        first = next(iter(values.values()), None)
        self.used.update(element for element, value in values.items() if value == first)
        return first


def scalar(element: Element) -> float | None:
    """The number or flag in an element's `value`, or in its text."""
    text = element.attributes.get("value", element.text).strip().lower()
    values = floats(text, 1)
    return values[0] if values else _FLAGS.get(text)


def floats(text: str, count: int) -> list[float] | None:
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        return None
    return values if len(values) == count and all(abs(value) <= LARGEST for value in values) else None
