"""An arm's bodies as one vector x, in which both torque and being possible are as nearly linear as can be.

Functions of x take (..., unknowns), real or complex, and ignore entries after their own.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.consistency.cone import Cone
from sysid.consistency.given import ENTRIES, TOTAL, physical_values, symbol_of
from sysid.consistency.newton import linearised
from sysid.dynamics.rigid import Dynamics
from sysid.estimation.body_prior import reference_bodies
from sysid.robot.inertial import PARAMETERS, Inertial
from sysid.robot.planar import planar_values, with_planar_values
from sysid.robot.robot import Robot


class Bodies(ABC):
    """Each body has as many entries of x as it has named values, and the first of both is its mass."""

    def __init__(self, dynamics: Dynamics) -> None:
        self.robot = dynamics.robot
        self.names = (*physical_values(self.robot), TOTAL)
        self.count, self.size = len(self.robot.bodies), len(self.names) - 1
        self.width = self.size // self.count

    def values(self, x: Array) -> Array:
        """In the order of `names`."""
        each = self._split(x)
        named = self._values(each).reshape(*x.shape[:-1], self.size)
        return np.concatenate([named, each[..., 0].sum(axis=-1, keepdims=True)], axis=-1)

    def carrier(self, name: str) -> int:
        """For a centre of mass, the entry of x that it is multiplied by to be linear in x. Otherwise −1."""
        is_centre = symbol_of(name) in ("lg", "cx", "cy", "cz")
        return self.names.index(name) // self.width * self.width if is_centre else -1

    def counterweights(self, guess: Array, base: Array) -> dict[str, float]:
        """Centres of mass that these base parameters put on the other side of their joint than the guess does."""
        return {}

    @abstractmethod
    def guess(self, settled: Mapping[str, float], thickness: float) -> Array:
        """The description, made possible, with each body scaled and moved to the values that are `settled`.

        No body is thinner than `thickness` times a link's length.
        """

    @abstractmethod
    def base(self, x: Array) -> Array:
        """The base parameters."""

    @abstractmethod
    def cones(self, guess: Array, variance: Array) -> list[Cone]:
        """The prior. `variance` is (bodies,), of the log of each mass."""

    @abstractmethod
    def arm(self, x: Array) -> Robot: ...

    @abstractmethod
    def _values(self, each: Array) -> Array: ...

    def _split(self, x: Array) -> Array:
        return x[..., : self.size].reshape(*x.shape[:-1], self.count, self.width)


class SpatialBodies(Bodies):
    """x holds each body's `Inertial.vector`."""

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        self._combination = dynamics.combination()
        pseudo = np.stack([Inertial(unit).pseudo for unit in np.eye(10)], axis=-1)
        self._pseudo = np.einsum("ijk,bkx->bijx", pseudo, np.eye(self.size).reshape(self.count, 10, -1))

    def guess(self, settled: Mapping[str, float], thickness: float) -> Array:
        vectors = []
        for i, body in enumerate(reference_bodies(self.robot, thickness), 1):
            mass = settled.get(f"m{i}", body.mass)
            centre = np.array([settled.get(f"c{a}{i}", c) for a, c in zip("xyz", body.centre, strict=True)])
            moments = zip((f"I{a}{a}{i}" for a in "xyz"), np.diag(body.inertia), strict=True)
            ratios = [settled[name] / moment for name, moment in moments if name in settled] or [mass / body.mass]
            vectors.append(Inertial.about_centre(mass, centre, max(ratios) * body.inertia).vector)
        return np.concatenate(vectors)

    def base(self, x: Array) -> Array:
        return x[..., : self.size] @ self._combination.T

    def cones(self, guess: Array, variance: Array) -> list[Cone]:
        """A second moment is a mass times a squared size, and both are uncertain."""
        masses = np.eye(self.size)[::10, None, None]
        return [Cone.around(self._pseudo, guess, 2 * variance), Cone.around(masses, guess, 2 * variance)]

    def arm(self, x: Array) -> Robot:
        pairs = zip(self.robot.bodies, self._split(x).copy(), strict=True)
        return replace(self.robot, bodies=tuple(replace(body, inertial=Inertial(ten)) for body, ten in pairs))

    def _values(self, each: Array) -> Array:
        mass, moment = each[..., :1], each[..., 1:4]
        i, j = ENTRIES
        shift = (np.equal(i, j) * (moment**2).sum(axis=-1, keepdims=True) - moment[..., i] * moment[..., j]) / mass
        return np.concatenate([mass, moment / mass, each[..., _INERTIAS] - shift], axis=-1)


class PlanarBodies(Bodies):
    """x holds each link's m, l, m·lg and J + m·lg²."""

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics)
        shares = [(row, share) for row, parameter in enumerate(dynamics.parameters) for share in parameter.shares]
        self._entry = [4 * (s.standard // 10) + _PLANAR_ENTRY[PARAMETERS[s.standard % 10]] for _, s in shares]
        self._powers = np.array([(*s.powers, *[0] * (self.count - len(s.powers))) for _, s in shares])
        self._sums = np.zeros((len(shares), len(dynamics.parameters)))
        self._sums[range(len(shares)), [row for row, _ in shares]] = [share.coefficient for _, share in shares]
        firsts = enumerate(parameter.shares[0] for parameter in dynamics.parameters)
        self._couplings = {s.standard // 10: row for row, s in firsts if s.symbol.startswith("MX") and any(s.powers)}

    def guess(self, settled: Mapping[str, float], thickness: float) -> Array:
        links = []
        for i, (m, length, centre, inertia) in enumerate(np.reshape([*planar_values(self.robot).values()], (-1, 4)), 1):
            mass, stretch = settled.get(f"m{i}", m), settled.get(f"l{i}", length) / length
            inertia = settled.get(f"J{i}", mass * max(inertia / m, (3 * thickness * length) ** 2) * stretch**2)
            centre = settled.get(f"lg{i}", centre * stretch)
            links += [mass, length * stretch, mass * centre, inertia + mass * centre**2]
        return np.array(links)

    def base(self, x: Array) -> Array:
        return x[..., self._entry] * (x[..., None, 1 : self.size : 4] ** self._powers).prod(axis=-1) @ self._sums

    def cones(self, guess: Array, variance: Array) -> list[Cone]:
        """An inertia goes with the square of a size, so its log is twice as uncertain as that of a mass or length."""
        unit = np.eye(self.size).reshape(self.count, 4, -1)
        masses_and_lengths = np.concatenate([unit[:, 0], unit[:, 1]])[:, None, None]
        return [
            Cone.around(unit[:, [[3, 2], [2, 0]]], guess, 4 * variance),
            Cone.around(masses_and_lengths, guess, np.concatenate([4 / 3 * variance, variance])),
        ]

    def arm(self, x: Array) -> Robot:
        return with_planar_values(self.robot, dict(zip(self.names[:-1], self.values(x)[:-1], strict=True)))

    def counterweights(self, guess: Array, base: Array) -> dict[str, float]:
        """From a start on the wrong side, the solver would shrink the link before to nothing instead of crossing."""
        x, centres = guess.copy(), {}
        for link, row in sorted(self._couplings.items(), reverse=True):
            values, slopes = linearised(self.base, x)
            if values[row] * base[row] < 0:
                x[4 * link + 2] += (base[row] - values[row]) / slopes[row, 4 * link + 2]
                centres[f"lg{link + 1}"] = float(x[4 * link + 2] / x[4 * link])
        return centres

    def unlike_rods(self, x: Array) -> Array:
        """(..., 2·links), all zero if every link is a uniform rod."""
        m, length, moment, inertia = (x[..., k : self.size : 4] for k in range(4))
        return np.concatenate([moment - m * length / 2, inertia - m * length**2 / 3], axis=-1)

    def _values(self, each: Array) -> Array:
        values = each.copy()
        values[..., 2] /= each[..., 0]
        values[..., 3] -= each[..., 2] * values[..., 2]
        return values


_INERTIAS = [PARAMETERS.index(name) for name in ("XX", "YY", "ZZ", "XY", "XZ", "YZ")]
_PLANAR_ENTRY = {"M": 0, "MX": 2, "ZZ": 3}


def bodies_of(dynamics: Dynamics) -> Bodies:
    return SpatialBodies(dynamics) if dynamics.robot.lengths is None else PlanarBodies(dynamics)
