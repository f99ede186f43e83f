"""Which contact material each geom has."""

from copy import copy

from ..host.packing.materials import Surface
from ..materials import ContactMaterial
from ..model.assembly import Assembly
from ..model.shapes import GROUNDS


class GeomMaterials:
    """A geom takes its link's material, else its entity's, else its file's, else the scene's. A plane or a terrain
    does not take the scene's, unless its file has mixing rules for it."""

    def __init__(self, assembly: Assembly, default: ContactMaterial) -> None:
        self._assembly, self.default = assembly, default
        self.of_entities: list[ContactMaterial | None] = []
        self.of_links: dict[tuple[int, str], ContactMaterial] = {}  # by entity and name; merged links have names too

    def of_geom(self, index: int) -> ContactMaterial | None:
        return self._surface(index).material

    def surfaces(self) -> list[Surface]:
        return [self._surface(index) for index in range(len(self._assembly.geoms))]

    def with_link(self, entity: int, name: str, material: ContactMaterial) -> "GeomMaterials":
        """A copy, in which a link has this material."""
        changed = copy(self)
        changed.of_links = self.of_links | {(entity, name): material}
        return changed

    def _surface(self, index: int) -> Surface:
        geom = self._assembly.geoms[index]
        link, mixing = self._assembly.links[geom.link], geom.record.mixing
        if given := (
            self.of_links.get((link.entity, self.link_name(index)))
            or self.of_links.get((link.entity, link.record.name))
            or self.of_entities[link.entity]
        ):
            return Surface(given)
        if mixing is None:
            is_ground = geom.record.shape.type in GROUNDS
            return Surface(geom.record.material or (None if is_ground else self.default))
        changes = {
            "priority": mixing.priority,
            "torsional_friction": mixing.torsional * (mixing.condim >= 4),
            "rolling_friction": mixing.rolling * (mixing.condim >= 6),
        }
        material = geom.record.material or self.default
        return Surface(material.model_copy(update={name: x for name, x in changes.items() if x}), mixing)

    def link_name(self, index: int) -> str:
        """Of the link that a geom had before any merging."""
        geom = self._assembly.geoms[index]
        return geom.record.owner or self._assembly.links[geom.link].record.name
