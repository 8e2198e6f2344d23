"""Sentences for the user that code can tell apart without reading them."""

from collections.abc import Iterable, Sequence


class Notice(str):
    """A sentence with a `kind`. It is a string in every other way, and equal to the same words of any kind.

    Notices of one kind differ only in their names and amounts. Whatever is made from one, as by + or `replace`, is a
    plain string.
    """

    kind: str

    def __new__(cls, kind: str, words: str) -> "Notice":
        notice = super().__new__(cls, words)
        notice.kind = kind
        return notice

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        """For pickling and copying."""
        return self.kind, str(self)


def kind_of(words: str) -> str:
    """It is empty for a plain string, such as a notice in a file of version 1."""
    return words.kind if isinstance(words, Notice) else ""


def reworded(notice: str, words: str) -> Notice:
    """Other words of the same kind."""
    return Notice(kind_of(notice), words)


def kinds_of(notices: Iterable[str]) -> list[str]:
    """As a file stores them, beside the words."""
    return [kind_of(notice) for notice in notices]


def with_kinds(sentences: Sequence[str], kinds: Sequence[str]) -> tuple[str, ...]:
    """The inverse of `kinds_of`. If an editor has left the two lists of different lengths, the kinds are dropped."""
    if len(kinds) != len(sentences):
        kinds = [""] * len(sentences)
    return tuple(Notice(kind, words) if kind else words for kind, words in zip(kinds, sentences, strict=True))
