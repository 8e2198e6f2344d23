"""The options of `sysid identify` that say what to fit."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from sysid.cli.arguments import comma_separated
from sysid.drives.table import TERMS
from sysid.errors import SysidError

if TYPE_CHECKING:
    from sysid.estimation.records import Settings

_TERMS = f"{', '.join(TERMS)}; at one joint, as rotor2"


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
    add("--prior", metavar="FIT", help="update an earlier fit, without its logs; its joints and choices carry over")
    add_ignore_option(parser, "go on past a finding of this kind, such as sign or current; the fit records that")


def add_ignore_option(parser: ArgumentParser, text: str = "`current` goes on with a fit of motor currents") -> None:
    parser.add_argument("--ignore", action="append", default=[], metavar="KIND", help=text)


def fit_choices(arguments: Namespace) -> dict[str, Any]:
    """As `settings_of` takes them."""
    wanted, unwanted = comma_separated(arguments.wanted), comma_separated(arguments.unwanted)
    if both := [name for name in wanted if name in unwanted]:
        raise SysidError(f"{both[0]} is given to both --with and --without. Choose one.")
    return {
        "method": arguments.method,
        "known": _known(comma_separated(arguments.known)),
        "assume": arguments.assume,
        "terms": dict.fromkeys(wanted, True) | dict.fromkeys(unwanted, False),
        "cutoff": arguments.cutoff,
        "objective": arguments.objective,
        "ignore": comma_separated(arguments.ignore),
    }


def inherited(choices: dict[str, Any], earlier: Settings) -> tuple[dict[str, Any], str]:
    """With an earlier fit's known values, assumption and terms where `choices` is silent; and those, as options."""

    def silent(name: str) -> bool:
        return not {name, name.rstrip("0123456789")} & {*choices["known"], *choices["terms"]}

    known = {name: value for name, value in earlier.known.items() if silent(name)}
    terms = {name: kept for name, kept in earlier.terms.items() if silent(name)}
    assume = None if choices["assume"] else earlier.assume
    ignore = [kind for kind in earlier.ignore if kind not in choices["ignore"]]
    options = {
        "--known": [f"{name}={_spelt(value)}" for name, value in known.items()],
        "--assume": [assume] if assume else [],
        "--with": [name for name, kept in terms.items() if kept],
        "--without": [name for name, kept in terms.items() if not kept],
        "--ignore": ignore,
    }
    merged = {
        "known": known | choices["known"],
        "terms": terms | choices["terms"],
        "assume": choices["assume"] or assume,
        "ignore": [*ignore, *choices["ignore"]],
    }
    return choices | merged, " ".join(f"{option} {','.join(items)}" for option, items in options.items() if items)


def _spelt(value: float | tuple[float, float]) -> str:
    ends = value if isinstance(value, tuple | list) else [value]
    return ":".join(f"{end:g}" if math.isfinite(end) else "" for end in ends)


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
