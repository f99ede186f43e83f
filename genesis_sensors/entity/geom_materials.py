"""Which contact material each geom has."""

from collections.abc import Iterable

from ..materials import ContactMaterial
from ..model.assembly import Assembly
from ..model.shapes import GeomType


class GeomMaterials:
    """A geom takes its link's material, else its entity's, else its file's, else the scene's; the ground takes none."""

    def __init__(self, assembly: Assembly, default: ContactMaterial) -> None:
        self._assembly, self.default = assembly, default
        self.of_entities: list[ContactMaterial | None] = []
        self.of_links: dict[tuple[int, str], ContactMaterial] = {}  # by entity and name; merged links have names too

    def of_geom(self, index: int) -> ContactMaterial | None:
        geom = self._assembly.geoms[index]
        link = self._assembly.links[geom.link]
        is_ground = geom.record.shape.type in (GeomType.PLANE, GeomType.TERRAIN)
        return (
            self.of_links.get((link.entity, self.link_name(index)))
            or self.of_links.get((link.entity, link.record.name))
            or self.of_entities[link.entity]
            or geom.record.material
            or (None if is_ground else self.default)
        )

    def of_geoms(self, indices: Iterable[int] | None = None) -> list[ContactMaterial | None]:
        return [self.of_geom(index) for index in (range(len(self._assembly.geoms)) if indices is None else indices)]

    def link_name(self, index: int) -> str:
        """Of the link that a geom had before any merging."""
        geom = self._assembly.geoms[index]
        return geom.record.owner or self._assembly.links[geom.link].record.name
