"""The options of probes: small spheres on a link that feel the shapes near them, and change no physics."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from ...common.validation import Color, Fraction, NonNegative, Number, Positive
from ..array_sensor import ArrayOptions, flattened, require_shape
from ..options import Integers, Spreads, finite_array


def _places(value: Any) -> NDArray[np.float64]:
    places = finite_array(value)
    if places is None or places.ndim not in (2, 3) or places.shape[-1] != 3 or not places.size:
        raise ValueError("give finite numbers of shape (N, 3), or (M, N, 3) for a grid")
    return places


def _kernel(value: Any) -> NDArray[np.float64]:
    weights = finite_array(value)
    if weights is None or weights.ndim != 2 or not all(length % 2 for length in weights.shape):
        raise ValueError("give a matrix of finite numbers, with an odd number of rows and of columns")
    return weights


class ProbeOptions(ArrayOptions):
    """Readings have the layout P of the probes: (N,) or (M, N). They are taken at the end of the step.

    The errors below show in `read` alone, and come before the errors that all sensors have.

    Attributes:
        probe_local_pos: (*P, 3) m, in the sensor's frame, which is the link's unless it has offsets.
        probe_radius: m: one number, or one for each probe.
        probe_radius_noise: m. Each step, a uniform draw from minus to plus this is added to each radius.
        probe_gain: A factor on the depth or the distance: one number, or one for each probe.
        probe_gain_resample_range: Each probe gets a further factor from this range, drawn again at each reset.
        dead_taxel_probability, dead_taxel_value_range: The share of probes that are stuck, and the range of what they
            then read. Both are drawn again at each reset.
        hysteresis_strength, hysteresis_tau: This share of each change is added to the reading, and decays with this
            time constant (s).
        debug_probe_color, debug_contact_color: The colours in which `draw_debug` shows probes, and what they touch.
    """

    probe_local_pos: Annotated[np.ndarray, BeforeValidator(_places)] = Field(default_factory=lambda: np.zeros((1, 3)))
    probe_radius: Annotated[Spreads, flattened] = (0.01,)
    probe_radius_noise: NonNegative = 0.0
    probe_gain: Annotated[Spreads, flattened] = (1.0,)
    probe_gain_resample_range: tuple[NonNegative, NonNegative] | None = None
    dead_taxel_probability: Fraction = 0.0
    dead_taxel_value_range: tuple[Number, Number] = (0.0, 0.0)
    hysteresis_strength: NonNegative = 0.0
    hysteresis_tau: NonNegative = 0.0
    debug_probe_color: Color = (0.2, 0.4, 1.0, 1.0)
    debug_contact_color: Color = (1.0, 0.2, 0.1, 1.0)

    @model_validator(mode="after")
    def _check_probes(self) -> ProbeOptions:
        n_probes = self.probe_local_pos.size // 3
        require_shape(self, ("probe_radius", "probe_gain"), self.probe_local_pos.shape[:-1])
        for name in ("probe_radius", "probe_gain"):
            if (count := len(getattr(self, name))) not in (1, n_probes):
                raise ValueError(f"{name} has {count} values; give one, or one for each of {n_probes} probes")
        for name in ("probe_gain_resample_range", "dead_taxel_value_range"):
            if (ends := getattr(self, name)) and ends[0] > ends[1]:
                raise ValueError(f"{name}={ends} must not fall")
        if self.hysteresis_strength and not self.hysteresis_tau:
            raise ValueError(f"hysteresis_strength={self.hysteresis_strength} needs a hysteresis_tau above 0")
        return self


class SurfaceDistanceProbe(ProbeOptions):
    """Reads ([B,] [H,] *P) m: how far each probe is from the nearest collision surface of some links, from either side.
    The sensor also has `nearest_points`, ([B,] *P, 3) m in the world, with no error or delay.

    Attributes:
        track_link_idx: Scene-wide indices of those links.
        probe_radius: m. The range, which is what a probe reads if nothing is within it.
    """

    track_link_idx: Annotated[Integers, Field(min_length=1)]
    probe_radius: Annotated[Spreads, flattened] = (0.5,)


class ContactDepthProbe(ProbeOptions):
    """Reads ([B,] [H,] *P) m: how far each probe's sphere reaches into the geoms that touched its link in the step.

    Attributes:
        filter_link_idx: Scene-wide indices of links that it ignores.
        contact_depth_query: Either choice gives the exact distance to the collision shape.
    """

    filter_link_idx: Integers = ()
    contact_depth_query: Literal["sdf", "raycast"] | None = None


class ContactProbe(ContactDepthProbe):
    """Reads bool ([B,] [H,] *P). The error terms act on the depth. A probe of radius 0 is padding, and reads False.

    Attributes:
        contact_threshold: m. A probe turns True when its depth exceeds this.
        release_threshold: m. It turns False again at this depth or less; by default `contact_threshold`.
    """

    contact_threshold: NonNegative = 1e-4
    release_threshold: NonNegative | None = None

    @model_validator(mode="after")
    def _releases_later(self) -> ContactProbe:
        if (self.release_threshold or 0) > self.contact_threshold:
            raise ValueError(
                f"release_threshold={self.release_threshold} must not exceed contact_threshold={self.contact_threshold}"
            )
        return self


class KinematicTaxel(ContactDepthProbe):
    """Reads a `KinematicTaxelReading`, which a spring and a damper make of each probe's depth. It is not the force that
    the solver applies; `TactileArray` reads that. A probe of radius 0 is padding, and reads 0.

    With s = depth ** `normal_exponent`, n the other surface's outward normal and v its velocity relative to the probe,
    the force is s (`normal_stiffness` + `normal_damping` v.n) n, less `shear_scalar` times the tangential part
    of v. The torque is its moment about the sensor's origin, less `twist_scalar` times the relative spin about n.

    An error term is one number, six for the force and the torque, or one for each channel.

    Attributes:
        normal_stiffness, normal_damping: N/m and N s/m2, at an exponent of 1.
        shear_scalar, twist_scalar: N s/m and N m s/rad. They act while the depth is above 0.
        crosstalk_strength, crosstalk_sigma: On a grid, this share of each reading is blurred by a Gaussian of this
            standard deviation (m).
        crosstalk_kernel: In place of those, what a reading of 1 at its centre becomes in the probes around.
        debug_scale: The length (m/N) of the force arrows that `draw_debug` shows.
    """

    normal_stiffness: NonNegative = 1000.0
    normal_damping: NonNegative = 1.0
    normal_exponent: Positive = 1.0
    shear_scalar: NonNegative = 1.0
    twist_scalar: NonNegative = 1.0
    crosstalk_strength: Fraction = 0.0
    crosstalk_sigma: NonNegative = 0.0
    crosstalk_kernel: Annotated[np.ndarray, BeforeValidator(_kernel)] | None = None
    debug_scale: Positive = 0.01

    @model_validator(mode="after")
    def _check_crosstalk(self) -> KinematicTaxel:
        if self.crosstalk_kernel is not None:
            self._refuse("crosstalk_kernel takes its place", "crosstalk_strength", "crosstalk_sigma")
        if self.crosstalk_strength and not self.crosstalk_sigma:
            raise ValueError(f"crosstalk_strength={self.crosstalk_strength} needs a crosstalk_sigma above 0")
        if (self.crosstalk_strength or self.crosstalk_kernel is not None) and self.probe_local_pos.ndim != 3:
            raise ValueError("crosstalk needs a grid; give probe_local_pos the shape (M, N, 3)")
        return self
