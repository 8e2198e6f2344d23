"""An awkward arm, and generated controllers behind one way of calling, for tests."""

import ctypes
import runpy
import subprocess
from dataclasses import replace

import numpy as np
from exact_fits import with_drives

import sysid
from sysid.control.write import LANGUAGES

STRICT = ["-O2", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wconversion", "-Wdouble-promotion"]
LAWS = ("control", "feedforward")


def geared_arm(**more):
    """Three joints with every drive term but a scale error, whose last motor turns with two of them."""
    arm = with_drives(
        sysid.load_robot("three-joint"),
        viscous=0.3,
        coulomb=0.5,
        load=0.04,
        stribeck=-0.2,
        offset=0.1,
        rotor=0.05,
        spring=0.4,
        sublinear=0.2,
        presliding=0.3,
        angle_sin=0.03,
        angle_cos=-0.02,
        angle_order=2.0,
        ripple_sin=0.01,
        ripple_cos=0.02,
        ripple_order=40.0,
        **more,
    )
    return replace(arm, coupling=np.array([[1, 0, 0], [0, 1, 0], [0, 0.8, 1]]))


def write(controller, path, single=False):
    for target, text in LANGUAGES[path.suffix](controller, path, single).items():
        target.write_text(text, encoding="utf-8")
    return path


def in_python(controller, folder):
    return runpy.run_path(str(write(controller, folder / "arm.py")))


class InC:
    """Indexed by a function's name, like the Python module. `status` is what the last call returned."""

    def __init__(self, source, prefix="arm", single=False):
        library = source.with_name(f"{len(list(source.parent.iterdir()))}.so")
        subprocess.run(["cc", "-std=c99", *STRICT, "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
        self.library, self.prefix, self.real = ctypes.CDLL(str(library)), prefix, np.float32 if single else float

    def __getitem__(self, name):
        def call(*vectors):
            arrays = [np.array(vector, self.real) for vector in vectors]
            result = np.full((len(arrays[0]),) * (2 if name == "mass_matrix" else 1), np.nan, self.real)
            self.status = getattr(self.library, f"{self.prefix}_{name}")(*(x.ctypes for x in (*arrays, result)))
            return result

        return call

    def state(self):
        """Like an instance of the Python module's DriveState."""
        return _StateInC(self)


class _StateInC:
    def __init__(self, code):
        self.code, self.values = code, np.zeros(1000, code.real)

    def __getattr__(self, name):
        def call(*vectors):
            arrays = [np.array(vector, self.code.real) for vector in vectors]
            result = [] if name == "advance" else [np.full_like(arrays[0], np.nan)]
            function = getattr(self.code.library, f"{self.code.prefix}_state_{name}")
            self.code.status = function(*(x.ctypes for x in (self.values, *arrays, *result)))
            return result[0] if result else None

        return call
