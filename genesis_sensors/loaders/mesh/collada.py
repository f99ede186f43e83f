"""What a COLLADA file says beyond its triangles: its unit, its up axis, and what trimesh would drop."""

from pathlib import Path

from ..xml_tree import Element, decode_xml, parse_xml

_SURFACES = ("triangles", "tristrips", "trifans", "polylist", "polygons")
_UNREAD = ("instance_controller", "skew", "ph", "convex_mesh", "spline", "brep", "rigid_body", "rigid_constraint")


class Collada:
    def __init__(self, path: Path, data: bytes) -> None:
        document = parse_xml(decode_xml(data), str(path), path.parent)
        self.text, self._root, self._elements = document.text, document.root, document.root.descendants()
        for element in self._elements:
            element.tag = element.tag.rpartition(":")[2]

    @property
    def up_axis(self) -> str:
        """X, Y or Z."""
        stated = self._stated("up_axis")
        if stated is None or not stated.text:
            return "Y"
        if stated.text.upper() not in ("X_UP", "Y_UP", "Z_UP"):
            stated.reject(f"<up_axis> is {stated.text!r}; give X_UP, Y_UP or Z_UP")
        return stated.text[0].upper()

    @property
    def unit(self) -> float:
        """In metres."""
        if (stated := self._stated("unit")) is None:
            return 1.0
        if (meters := _meters(stated)) is None:
            stated.reject(f"<unit meter={stated.attributes['meter']!r}> needs a number above zero")
        return meters

    def unread(self, n_parts: int) -> list[str]:
        """What the file holds besides the `n_parts` surfaces that were read."""
        names = [f"<{element.tag}>" for element in self._elements if element.tag in _UNREAD]
        names += [f"the <{element.tag}> of a part" for element in self._elements if self._overrides_asset(element)]
        if (n_lost := self._count_surfaces() - n_parts) > 0:
            names.append(f"{n_lost} broken or external surface(s)")
        return names

    def _stated(self, tag: str) -> Element | None:
        return next(iter(self._root.find_all(f"asset/{tag}")), None)

    def _overrides_asset(self, element: Element) -> bool:
        if element.tag not in ("unit", "up_axis") or element is self._stated(element.tag):
            return False
        if element.tag == "up_axis":
            return element.text.upper() != f"{self.up_axis}_UP"
        return _meters(element) != self.unit

    def _count_surfaces(self) -> int:
        """How many the scene places. A reference that leads nowhere counts as one."""
        kinds = ("visual_scene", "node", "geometry")
        targets = {(f"instance_{e.tag}", f"#{e.attributes.get('id')}"): e for e in self._elements if e.tag in kinds}
        counts: dict[Element, int] = {}

        def count(element: Element) -> int:
            if element.tag in _SURFACES:
                return int(any(indices.text for indices in element.find_all("p")))
            if element.tag.removeprefix("instance_") in kinds and element.tag not in kinds:
                target = targets.get((element.tag, element.attributes.get("url", "")))
                return 1 if target is None else count(target)
            if element not in counts:
                counts[element] = 0  # ends a node that holds itself
                counts[element] = sum(map(count, element.children))
            return counts[element]

        return sum(map(count, self._root.find_all("scene")))


def _meters(unit: Element) -> float | None:
    """The length of a <unit>, or None unless it is a number above zero."""
    try:
        meters = float(unit.attributes.get("meter", "1").replace(",", "."))  # some exporters follow the locale
    except ValueError:
        return None
    return meters if meters > 0 else None
