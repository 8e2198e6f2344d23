"""Every drive term, in the order in which they are listed."""

from sysid.drives.angle_friction import AngleFriction
from sysid.drives.coulomb import Coulomb
from sysid.drives.load_friction import LoadFriction
from sysid.drives.offset import Offset
from sysid.drives.presliding import Presliding
from sysid.drives.ripple import Ripple
from sysid.drives.rotor import Rotor
from sysid.drives.scale_error import ScaleError
from sysid.drives.servo import SERVO_TERMS
from sysid.drives.spring import Spring
from sysid.drives.stribeck import Stribeck
from sysid.drives.sublinear import Sublinear
from sysid.drives.term import DriveTerm
from sysid.drives.viscous import Viscous

TERMS: dict[str, DriveTerm] = {
    term.name: term
    for term in (
        Viscous(),
        Coulomb(),
        LoadFriction(),
        Stribeck(),
        Offset(),
        Rotor(),
        Spring(),
        Sublinear(),
        Presliding(),
        AngleFriction(),
        Ripple(),
        ScaleError(),
    )
}

# With the values of a position servo, which are no part of the inverse dynamics.
EVERY_TERM: dict[str, DriveTerm] = {**TERMS, **SERVO_TERMS}

# By the name of a term that a format can hold, the attribute that holds it.
URDF_ATTRIBUTES = {name: term.urdf_attribute for name, term in TERMS.items() if term.urdf_attribute}
MJCF_ATTRIBUTES = {name: term.mjcf_attribute for name, term in TERMS.items() if term.mjcf_attribute}
