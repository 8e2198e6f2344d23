"""The mass distribution of one rigid body."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array

PARAMETERS = ("M", "MX", "MY", "MZ", "XX", "XY", "YY", "XZ", "YZ", "ZZ")
_LOWER = np.tril_indices(3)


def _shift(mass: float, offset: Array) -> Array:
    """The parallel-axis term."""
    return mass * (offset @ offset * np.eye(3) - np.outer(offset, offset))


@dataclass(frozen=True, eq=False)
class Inertial:
    """The ten standard parameters, in which torque is linear. They may be physically impossible.

    `vector` is (10,), in the order of `PARAMETERS`: mass in kg, first moment in kg·m, and inertia about the
    frame's origin in kg·m².
    """

    vector: Array

    @staticmethod
    def about_centre(mass: float, centre: Array, inertia: Array) -> Inertial:
        """From a centre of mass (3,) and the inertia (3, 3) about it, along the frame's axes."""
        centre = np.asarray(centre, float)
        return Inertial(np.concatenate([[mass], mass * centre, (inertia + _shift(mass, centre))[_LOWER]]))

    @staticmethod
    def from_pseudo(pseudo: Array) -> Inertial:
        spread = pseudo[:3, :3]
        inertia = np.trace(spread) * np.eye(3) - spread
        return Inertial(np.concatenate([pseudo[3, 3:], pseudo[:3, 3], inertia[_LOWER]]))

    @property
    def mass(self) -> float:
        return float(self.vector[0])

    @property
    def centre(self) -> Array:
        """The centre of mass, (3,) in m. The origin for a body without mass."""
        return self.vector[1:4] / self.mass if self.mass else np.zeros(3)

    @property
    def inertia_about_origin(self) -> Array:
        return self.vector[[4, 5, 7, 5, 6, 8, 7, 8, 9]].reshape(3, 3)

    @property
    def inertia(self) -> Array:
        """About the centre of mass, (3, 3)."""
        return self.inertia_about_origin - _shift(self.mass, self.centre)

    @property
    def pseudo(self) -> Array:
        """The pseudo-inertia ∫ [x 1]ᵀ[x 1] dm, (4, 4). It is positive definite exactly for a possible body."""
        inertia, moment = self.inertia_about_origin, self.vector[1:4]
        spread = np.trace(inertia) / 2 * np.eye(3) - inertia
        return np.block([[spread, moment[:, None]], [moment, self.vector[:1]]])

    @property
    def possible(self) -> bool:
        """Whether some distribution of mass has these values. Ideal points, rods and plates count."""
        moments = np.linalg.eigvalsh(self.inertia)
        slack = 1e-9 * np.abs(self.inertia_about_origin).max()
        return bool(self.mass > 0 and moments[0] + moments[1] >= moments[2] - slack)

    def moved(self, rotation: Array, translation: Array) -> Inertial:
        """The same body in another frame, in which this frame has the given pose."""
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = rotation, translation
        return Inertial.from_pseudo(pose @ self.pseudo @ pose.T)

    def __add__(self, other: Inertial) -> Inertial:
        return Inertial(self.vector + other.vector)


MASSLESS = Inertial(np.zeros(10))
