"""Base parameters: the fewest combinations of the standard ones that torque depends on."""

from dataclasses import dataclass
from typing import NamedTuple

from sysid.dynamics.program import Program
from sysid.robot.inertial import PARAMETERS

_LENGTHS = (0, 1, 1, 1, 2, 2, 2, 2, 2, 2)  # the power of metres in each standard parameter's unit


class Share(NamedTuple):
    """One term of a base parameter: a coefficient, a standard parameter, and powers of the unknown lengths."""

    coefficient: float
    standard: int  # 10·body + parameter, in the joint frame
    powers: tuple[int, ...]

    @property
    def metres(self) -> int:
        return _LENGTHS[self.standard % 10] + sum(self.powers)

    @property
    def symbol(self) -> str:
        return f"{PARAMETERS[self.standard % 10]}{self.standard // 10 + 1}"


class BaseParameter(NamedTuple):
    name: str
    shares: tuple[Share, ...]  # the first is the one that the others are grouped with
    minor: int = 0  # how many of the last shares are too small to print, such as those of an axis 0.05° askew

    @property
    def major(self) -> tuple[Share, ...]:
        return self.shares[: len(self.shares) - self.minor]

    @property
    def unit(self) -> str:
        return ("kg", "kg·m", "kg·m²")[self.shares[0].metres]

    @property
    def formula(self) -> str:
        """As in `ZZ1 + YY2 + 0.16·M3`, with `+ …` for the minor shares."""
        text = ""
        for share in self.major:
            size = f"{abs(share.coefficient):.4g}"
            lengths = [f"l{i + 1}{'²' * (power - 1)}" for i, power in enumerate(share.powers) if power]
            sign = " - " if share.coefficient < 0 else " + " if text else ""
            text += sign + "·".join([*([size] if size != "1" else []), *lengths, share.symbol])
        return text + " + …" * bool(self.minor)


@dataclass(frozen=True)
class Derivation:
    """The program takes q, q̇ and q̈, and gives the regressor (joints, parameters) row by row."""

    program: Program
    parameters: tuple[BaseParameter, ...]
