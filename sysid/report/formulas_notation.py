"""A formula as a reader would write it: terms gathered by their sine or cosine, and common factors drawn out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from sysid.dynamics.formulas import Formula, Monomial, Symbol, Wave

_DOTS = {"q": ("", ""), "qd": ("\u0307", r"\dot"), "qdd": ("\u0308", r"\ddot")}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Notation:
    """Plain ASCII with all its digits, which Python and SymPy can read. Subclasses change the spelling alone."""

    names: Sequence[str]  # of the base parameters
    angles: bool  # whether all joints turn, and so are called θ

    times = "*"
    digits = 12

    def formula(self, formula: Formula) -> str:
        return joined(self.summands(formula))

    def summands(self, formula: Formula) -> list[str]:
        """Each begins with its sign, "+ " or "- "."""
        summands = []
        for wave, group in groupby(sorted(formula, key=_place), key=lambda term: term.wave):
            terms = list(group)
            if wave is None or len(terms) == 1:
                summands += [self._product(t.coefficient, t.symbols, self._waves(wave)) for t in terms]
            else:
                summands.append(self._gathered(terms, self._waves(wave)))
        return summands

    def _gathered(self, terms: list[Monomial], waves: list[str]) -> str:
        shared = Counter(terms[0].symbols)
        for term in terms:
            shared &= Counter(term.symbols)
        scale = min(abs(term.coefficient) for term in terms)
        if any(abs(term.coefficient / scale - round(term.coefficient / scale)) > 1e-9 for term in terms):
            scale = 1.0
        scale *= -1 if terms[0].coefficient < 0 else 1
        inner = [self._product(t.coefficient / scale, list((Counter(t.symbols) - shared).elements())) for t in terms]
        return self._product(scale, list(shared.elements()), [f"({joined(inner)})", *waves])

    def _product(self, coefficient: float, symbols: Sequence[Symbol], rest: Sequence[str] = ()) -> str:
        powers = Counter(sorted(symbols, key=lambda symbol: symbol.stem != "g")).items()
        factors = [self.symbol(s) if power == 1 else self.power(self.symbol(s), power) for s, power in powers]
        size = self.number(abs(coefficient))
        factors = [*([size] if size != "1" else []), *factors, *rest]
        return ("- " if coefficient < 0 else "+ ") + (self.times.join(factors) or "1")

    def _waves(self, wave: Wave | None) -> list[str]:
        if wave is None:
            return []
        parts = [self._product(k, [Symbol("q", joint)]) for joint, k in enumerate(wave.multiples, 1) if k]
        parts += [self._product(wave.phase, [])] if wave.phase else []
        return [self.call(wave.function, joined(parts), len(parts) == 1 and 1 in wave.multiples)]

    def symbol(self, symbol: Symbol) -> str:
        return self.names[symbol.number - 1] if symbol.stem == "psi" else f"{symbol.stem}{symbol.number or ''}"

    def number(self, value: float) -> str:
        return f"{value:.{self.digits}g}"

    def power(self, base: str, power: int) -> str:
        return f"{base}**{power}"

    def call(self, function: str, argument: str, bare: bool) -> str:
        return f"{function}({argument})"


class Text(Notation):
    times = "·"
    digits = 4

    def symbol(self, symbol: Symbol) -> str:
        if symbol.stem in _DOTS:
            return f"{'θ' if self.angles else 'q'}{_DOTS[symbol.stem][0]}{symbol.number}"
        return super().symbol(symbol)

    def power(self, base: str, power: int) -> str:
        return base + str(power).translate(_RAISED)

    def call(self, function: str, argument: str, bare: bool) -> str:
        return f"{function} {argument}" if bare else f"{function}({argument})"


class Latex(Notation):
    times = r"\,"
    digits = 4

    def symbol(self, symbol: Symbol) -> str:
        stem, index = symbol.stem, str(symbol.number or "")
        if stem in _DOTS:
            letter = r"\theta" if self.angles else "q"
            stem = f"{_DOTS[stem][1]}{{{letter}}}" if _DOTS[stem][1] else letter
        elif stem == "lg":
            stem, index = "l", f"g{index}"
        elif stem == "psi":
            name = self.names[symbol.number - 1]
            stem = name.rstrip("R").rstrip("0123456789")
            index = name.removeprefix(stem)
        stem = rf"\mathit{{{stem}}}" if stem.isalpha() and len(stem) > 1 else stem
        return f"{stem}_{{{index}}}" if index else stem

    def number(self, value: float) -> str:
        digits, _, exponent = super().number(value).partition("e")
        return rf"{digits}\cdot 10^{{{int(exponent)}}}" if exponent else digits

    def power(self, base: str, power: int) -> str:
        return f"{base}^{{{power}}}"

    def call(self, function: str, argument: str, bare: bool) -> str:
        return rf"\{function} {argument}" if bare else rf"\{function}({argument})"


def joined(summands: Sequence[str]) -> str:
    text = " ".join(summands) or "+ 0"
    return text[2:] if text[0] == "+" else f"-{text[2:]}"


def _place(term: Monomial) -> tuple:
    """Constants first, then the simpler angles; accelerations before speeds, and gravity last."""
    stems = {symbol.stem for symbol in term.symbols}
    if term.wave is None:
        return (), "qdd" not in stems
    multiples, function, phase = term.wave
    joints = [(joint, abs(k), k < 0) for joint, k in enumerate(multiples) if k]
    return (len(joints), joints, function, phase), "qdd" not in stems
