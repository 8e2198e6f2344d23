"""An arm as one vector x of unknowns, in which torque and physical consistency are as nearly linear as can be.

A link is physically consistent exactly when its pseudo-inertia P = ∫ [r 1]ᵀ·[r 1] dm is positive definite: Wensing, Kim
and Slotine, "Linear matrix inequalities for physically consistent inertial parameter identification", IEEE RA-L 2018.

Functions of x take (..., unknowns), real or complex, and ignore the entries after their own.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.consistency.divergence import Divergence
from sysid.consistency.interior_point import linearised
from sysid.consistency.link_values import INERTIA_ENTRIES, TOTAL, physical_values
from sysid.drives.drive import drives_from, nonnegative_sums
from sysid.dynamics.alignment import as_built
from sysid.dynamics.rigid import Dynamics
from sysid.estimation.body_prior import reference_bodies
from sysid.estimation.posterior import Posterior
from sysid.robot.inertial import PARAMETERS, Inertial
from sysid.robot.planar import planar_values, with_planar_values
from sysid.robot.robot import Robot

_INERTIAS = [PARAMETERS.index(name) for name in ("XX", "YY", "ZZ", "XY", "XZ", "YZ")]
_MASS, _LENGTH, _MOMENT, _INERTIA = range(4)  # a planar link's entries of x
_PLANAR_ENTRY = {"M": _MASS, "MX": _MOMENT, "ZZ": _INERTIA}
_GYRATION = 3.0  # a planar link's least radius of gyration, in thicknesses, since it includes the link's length
_DRIVE_BARRIER = 1e-3  # a drive parameter that the data push against its bound stops √this standard errors short of it


class LinkCoordinates(ABC):
    """The links' part of x. Each link has as many entries as it has named values, and the first of both is its mass."""

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self.names = (*physical_values(robot), TOTAL)
        self.count = len(robot.bodies)
        self.size = len(self.names) - 1
        self.per_link = self.size // self.count

    def values(self, x: Array) -> Array:
        """The named values, in the order of `names`."""
        links = self._by_link(x)
        each = self._link_values(links).reshape(*x.shape[:-1], self.size)
        total = links[..., 0].sum(axis=-1, keepdims=True)
        return np.concatenate([each, total], axis=-1)

    def mass_entry(self, name: str) -> int:
        """Where in x the mass of this value's link is."""
        return self.names.index(name) // self.per_link * self.per_link

    def counterweights(self, nominal: Array, base: Array) -> dict[str, float]:
        """The centres of mass that these base parameters put on the other side of their joint than `nominal` does."""
        return {}

    @abstractmethod
    def nominal(self, adopted: Mapping[str, float], thickness: float) -> Array:
        """The nominal links, made consistent, with each scaled and moved to have the `adopted` values.

        No link is thinner than `thickness` times its length.
        """

    @abstractmethod
    def base(self, x: Array) -> Array:
        """The base parameters."""

    @abstractmethod
    def divergences(self, nominal: Array, variance: Array) -> list[Divergence]:
        """A prior around `nominal`. `variance` is (links,), of the log of each mass."""

    @abstractmethod
    def arm(self, x: Array) -> Robot:
        """The description with these links."""

    @abstractmethod
    def _link_values(self, links: Array) -> Array:
        """From each link's entries of x to its named values, both (..., links, `per_link`)."""

    def _by_link(self, x: Array) -> Array:
        return x[..., : self.size].reshape(*x.shape[:-1], self.count, self.per_link)


class SpatialLinks(LinkCoordinates):
    """x holds each link's ten standard parameters, `Inertial.vector`. Base parameters and P are linear in them."""

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics.robot)
        self._combination = dynamics.combination()
        self._entries = np.eye(self.size).reshape(self.count, self.per_link, self.size)
        of_one_link = np.stack([Inertial(unit).pseudo for unit in np.eye(self.per_link)], axis=-1)
        self._pseudo_inertias = np.einsum("ijk,bkx->bijx", of_one_link, self._entries)

    def nominal(self, adopted: Mapping[str, float], thickness: float) -> Array:
        vectors = []
        for number, body in enumerate(reference_bodies(self.robot, thickness), 1):
            mass = adopted.get(f"m{number}", body.mass)
            centre = [adopted.get(f"c{axis}{number}", own) for axis, own in zip("xyz", body.centre, strict=True)]
            moments = {f"I{axis}{axis}{number}": own for axis, own in zip("xyz", np.diag(body.inertia), strict=True)}
            ratios = [adopted[name] / own for name, own in moments.items() if name in adopted]
            inertia = max(ratios, default=mass / body.mass) * body.inertia
            vectors.append(Inertial.about_centre(mass, np.array(centre), inertia).vector)
        return np.concatenate(vectors)

    def base(self, x: Array) -> Array:
        return x[..., : self.size] @ self._combination.T

    def divergences(self, nominal: Array, variance: Array) -> list[Divergence]:
        """A second moment is a mass times a squared size, and both are uncertain, so the mass counts twice."""
        masses = self._entries[:, 0, None, None]
        return [Divergence.around(basis, nominal, 2 * variance) for basis in (self._pseudo_inertias, masses)]

    def arm(self, x: Array) -> Robot:
        pairs = zip(self.robot.bodies, self._by_link(x).copy(), strict=True)
        return replace(self.robot, bodies=tuple(replace(body, inertial=Inertial(ten)) for body, ten in pairs))

    def _link_values(self, links: Array) -> Array:
        """By the parallel-axis theorem, the inertia about the centre is I − (‖h‖²·1 − h·hᵀ)/m, where h = m·c."""
        mass, moment = links[..., :1], links[..., 1:4]
        i, j = INERTIA_ENTRIES
        squared = (moment**2).sum(axis=-1, keepdims=True)
        parallel_axis = (np.equal(i, j) * squared - moment[..., i] * moment[..., j]) / mass
        return np.concatenate([mass, moment / mass, links[..., _INERTIAS] - parallel_axis], axis=-1)


class PlanarLinks(LinkCoordinates):
    """x holds each link's m, l, m·lg and J + m·lg². A base parameter is Σ coefficient · entry · Π lengthᵖᵒʷᵉʳ."""

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__(dynamics.robot)
        shares = [(row, share) for row, parameter in enumerate(dynamics.parameters) for share in parameter.shares]
        self._share_entries = []
        self._share_powers = np.zeros((len(shares), self.count), int)
        self._share_sums = np.zeros((len(shares), len(dynamics.parameters)))
        for k, (row, share) in enumerate(shares):
            link, standard = divmod(share.standard, len(PARAMETERS))
            self._share_entries.append(self.per_link * link + _PLANAR_ENTRY[PARAMETERS[standard]])
            self._share_powers[k, : len(share.powers)] = share.powers
            self._share_sums[k, row] = share.coefficient

        self._couplings = {}  # by link, the base parameter that is its first moment times an earlier link's length
        for row, parameter in enumerate(dynamics.parameters):
            leading = parameter.shares[0]
            link, standard = divmod(leading.standard, len(PARAMETERS))
            if PARAMETERS[standard] == "MX" and any(leading.powers):
                self._couplings[link] = row

    def nominal(self, adopted: Mapping[str, float], thickness: float) -> Array:
        described = np.reshape([*planar_values(self.robot).values()], (self.count, self.per_link))
        entries = []
        for number, (own_mass, own_length, own_centre, own_inertia) in enumerate(described, 1):
            mass = adopted.get(f"m{number}", own_mass)
            stretch = adopted.get(f"l{number}", own_length) / own_length
            centre = adopted.get(f"lg{number}", own_centre * stretch)
            gyration_squared = max(own_inertia / own_mass, (_GYRATION * thickness * own_length) ** 2)
            inertia = adopted.get(f"J{number}", mass * gyration_squared * stretch**2)
            entries += [mass, own_length * stretch, mass * centre, inertia + mass * centre**2]
        return np.array(entries)

    def base(self, x: Array) -> Array:
        lengths = x[..., None, _LENGTH : self.size : self.per_link]
        return x[..., self._share_entries] * (lengths**self._share_powers).prod(axis=-1) @ self._share_sums

    def divergences(self, nominal: Array, variance: Array) -> list[Divergence]:
        """An inertia goes with the square of a size, so its log is twice as uncertain as that of a mass or length.

        The 2×2 pseudo-inertia gives a mass a quarter of its precision, and the mass's own divergence gives the rest.
        """
        entries = np.eye(self.size).reshape(self.count, self.per_link, self.size)
        pseudo_inertias = entries[:, [[_INERTIA, _MOMENT], [_MOMENT, _MASS]]]
        masses_and_lengths = np.concatenate([entries[:, _MASS], entries[:, _LENGTH]])[:, None, None]
        return [
            Divergence.around(pseudo_inertias, nominal, 4 * variance),
            Divergence.around(masses_and_lengths, nominal, np.concatenate([4 / 3 * variance, variance])),
        ]

    def arm(self, x: Array) -> Robot:
        return with_planar_values(self.robot, dict(zip(self.names[:-1], self.values(x)[:-1], strict=True)))

    def counterweights(self, nominal: Array, base: Array) -> dict[str, float]:
        """From a start on the wrong side, the solver would shrink the link before to nothing instead of crossing."""
        x, centres = nominal.copy(), {}
        for link, row in sorted(self._couplings.items(), reverse=True):
            current, jacobian = linearised(self.base, x)
            if current[row] * base[row] < 0:
                mass, moment = self.per_link * link + _MASS, self.per_link * link + _MOMENT
                x[moment] += (base[row] - current[row]) / jacobian[row, moment]
                centres[f"lg{link + 1}"] = float(x[moment] / x[mass])
        return centres

    def rod_equations(self, x: Array) -> Array:
        """(..., 2·links), all zero if every link is a uniform rod: m·lg = m·l/2 and J + m·lg² = m·l²/3."""
        mass, length, moment, inertia = (x[..., k : self.size : self.per_link] for k in range(self.per_link))
        return np.concatenate([moment - mass * length / 2, inertia - mass * length**2 / 3], axis=-1)

    def _link_values(self, links: Array) -> Array:
        values = links.copy()
        centre = links[..., _MOMENT] / links[..., _MASS]
        values[..., _MOMENT] = centre
        values[..., _INERTIA] -= links[..., _MOMENT] * centre
        return values


class ArmCoordinates:
    """All of x, (..., `size`): the `links`, then the Posterior's drive parameters that were not given."""

    def __init__(self, posterior: Posterior) -> None:
        model = posterior.model
        is_planar = model.robot.lengths is not None
        self.links: LinkCoordinates = PlanarLinks(model.dynamics) if is_planar else SpatialLinks(model.dynamics)
        self._angles = model.dynamics.angles
        self._drive_parameters = model.drives
        self._drive_mean = posterior.mean[model.rigid :]
        self._drive_std = np.sqrt(np.diag(posterior.covariance))[model.rigid :]
        self._is_free = self._drive_std > 0
        free = int(self._is_free.sum())
        self.size = self.links.size + free

        # The drive parameters are selection·x + fixed.
        self._selection = np.zeros((len(model.drives), self.size))
        self._selection[self._is_free, self.links.size :] = np.eye(free)
        self._fixed = np.where(self._is_free, 0.0, self._drive_mean)
        sums = nonnegative_sums(model.drives)
        self._nonnegative_sums = sums[sums @ self._is_free > 0]

    @property
    def drive_metric(self) -> Array:
        """Rows that measure each free drive parameter in its standard errors."""
        return self._selection[self._is_free] / self._drive_std[self._is_free, None]

    def parameters(self, x: Array) -> Array:
        """The Posterior's parameters: base parameters, then drive parameters."""
        return np.concatenate([self.links.base(x), self._drive_values(x)], axis=-1)

    def start(self, links: Array) -> Array:
        """These links with the Posterior's drive parameters, raised to lie a standard error inside their bounds."""
        drives = self._drive_mean.copy()
        for summed in sorted(self._nonnegative_sums, key=np.sum):
            last = np.flatnonzero(summed * self._is_free)[-1]
            drives[last] += max(self._drive_std[last] - summed @ drives, 0)
        return np.concatenate([links, drives[self._is_free]])

    def drive_barriers(self) -> list[Divergence]:
        """They keep above zero what physics does."""
        sums = self._nonnegative_sums
        if not len(sums):
            return []
        return [Divergence.barrier(sums @ self._selection, sums @ self._fixed, _DRIVE_BARRIER)]

    def arm(self, x: Array) -> Robot:
        """The description with these links and drives. Every identified or sampled arm is built here."""
        arm = as_built(self.links.arm(x), self._angles)
        return arm.with_drives(drives_from(self._drive_parameters, self._drive_values(x), arm.size))

    def _drive_values(self, x: Array) -> Array:
        return x[..., : self.size] @ self._selection.T + self._fixed
