"""The options of `sysid identify` that say what to fit."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any

from sysid.cli.arguments import comma_separated
from sysid.drives.table import EVERY_TERM
from sysid.errors import SysidError

_TERMS = f"{', '.join(EVERY_TERM)}; at one joint, as rotor2"


def add_fit_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the fit").add_argument
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    add("--method", default="bayes", metavar="M", help="bayes (the default), ridge or ls")
    add("--objective", metavar="O", help="fit the torque, or the simulated motion (default: what the logs allow)")
    add("--known", **repeatable, metavar="NAME=VALUE", help="in SI units, as m1=1.7,m2=0.9, or bounds as cz7=0:0.1")
    add("--assume", metavar="rods", help="take a planar arm's links for uniform rods")
    add("--with", **repeatable, dest="wanted", metavar="TERMS", help=f"drive terms to have: {_TERMS}")
    add("--without", **repeatable, dest="unwanted", metavar="TERMS", help="and to lack; evidence chooses the rest")
    add("--cutoff", type=float, metavar="HZ", help="the top of the band to fit (default: chosen from the motion)")
    add("--joints", nargs="+", metavar="NAME", help="fit these, and lock the others as logged (default: those logged)")
    add("--passive", nargs="+", metavar="JOINT", help="these have no motor, so their zero torque is data")
    add("--prior", metavar="FIT", help="update an earlier fit, without its logs; its joints and choices carry over")
    add_ignore_option(parser, "go on past a finding of this kind, such as sign or current; the fit records that")


def add_ignore_option(parser: ArgumentParser, text: str = "`current` goes on with a fit of motor currents") -> None:
    parser.add_argument("--ignore", action="append", default=[], metavar="KIND", help=text)


def fit_choices(arguments: Namespace) -> dict[str, Any]:
    """As `identify` takes them. An option that was not given is None, so that a prior's carries over."""
    wanted, unwanted = comma_separated(arguments.wanted), comma_separated(arguments.unwanted)
    if both := [name for name in wanted if name in unwanted]:
        raise SysidError(f"{both[0]} is given to both --with and --without. Choose one.")
    return {
        "method": arguments.method,
        "known": _known(comma_separated(arguments.known)) or None,
        "assume": arguments.assume,
        "terms": (dict.fromkeys(wanted, True) | dict.fromkeys(unwanted, False)) or None,
        "cutoff": arguments.cutoff,
        "objective": arguments.objective,
        "ignore": comma_separated(arguments.ignore) or None,
    }


def _known(entries: Iterable[str]) -> dict[str, float | tuple[float, float]]:
    known: dict[str, float | tuple[float, float]] = {}
    for entry in entries:
        name, _, text = (part.strip() for part in entry.partition("="))
        low, colon, high = text.partition(":")
        try:
            value = (float(low or -math.inf), float(high or math.inf)) if colon and text != ":" else float(text)
        except ValueError:
            raise SysidError(
                f"--known: cannot read {entry!r}. Write m1=1.7, or bounds as m1=1.6:1.8, "
                "with a decimal point, in SI units, and without the unit."
            ) from None
        if known.setdefault(name, value) is not value and known[name] != value:
            raise SysidError(f"--known: {name} is given twice, with different values. Give it once.")
    return known
