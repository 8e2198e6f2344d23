"""HTML in which every plain string is text, whatever it holds."""

import re
from base64 import b64encode
from collections.abc import Iterable
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from sysid.report.canvas import png
from sysid.report.sheet import Sheet
from sysid.tables import printable

_VOID = ("img", "meta")
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_OPEN_ROWS = 16  # a longer table starts folded


class Html(str):
    """Markup of ours, which is not escaped again."""


def tag(element: str, /, *children: str, **attributes: str) -> Html:
    """An attribute's name may end in an underscore, and has others for hyphens."""
    pairs = (f' {key.rstrip("_").replace("_", "-")}="{escape(printable(value))}"' for key, value in attributes.items())
    inside = "".join(child if isinstance(child, Html) else escape(printable(child)) for child in children)
    return Html(f"<{element}{''.join(pairs)}>" + ("" if element in _VOID else f"{inside}</{element}>"))


def document(title: str, parts: Iterable[Html]) -> str:
    """A whole page, which needs no other file, no network and no script."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Html(Path(__file__).with_name("page.css").read_text(encoding="utf-8"))),
    )
    body = tag("body", tag("h1", title), *parts)
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def bullets(items: Iterable[str]) -> Html:
    return tag("ul", *(tag("li", item) if isinstance(item, Html) else tag("li", *_prose(item)) for item in items))


def _prose(text: str) -> list[str]:
    """An option is not broken at its hyphens."""
    return [tag("kbd", part) if k % 2 else part for k, part in enumerate(re.split(r"(?<= )(--[a-z-]+)", text))]


def note(text: str) -> Html:
    return tag("p", text, class_="note")


def picture(figure: Figure, caption: str, dpi: int) -> Html:
    source = Html(f'<img alt="{escape(caption)}" src="data:image/png;base64,{b64encode(png(figure, dpi)).decode()}">')
    return tag("figure", source, tag("figcaption", *_prose(caption)))


def table(sheet: Sheet) -> Html:
    def row(element: str, cells: Iterable[str]) -> Html:
        sides = sheet.align.ljust(len(sheet.header), "<")
        kinds = ({"class_": "number"} if side == ">" else {} for side in sides)
        return tag("tr", *(tag(element, cell, **kind) for cell, kind in zip(cells, kinds, strict=True)))

    body = tag("tbody", *(row("td", cells) for cells in sheet.rows))
    return tag("div", tag("table", tag("thead", row("th", sheet.header)), body), class_="scroll")


def folded(title: str, sheet: Sheet, *, shut: bool = False) -> Html:
    state = {} if shut or len(sheet.rows) > _OPEN_ROWS else {"open": ""}
    return (
        tag("details", tag("summary", f"{title} ({len(sheet.rows)})"), table(sheet), **state) if sheet.rows else Html()
    )
