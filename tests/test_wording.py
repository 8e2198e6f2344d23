import pytest

from sysid.wording import counted, listed


@pytest.mark.parametrize(
    ("words", "most", "text"),
    [("", None, ""), ("a", 1, "a"), ("ab", None, "a and b"), ("abc", 3, "a, b and c"), ("abcde", 2, "a, b and 3 more")],
)
def test_lists(words, most, text):
    assert listed(iter(words), most) == text


def test_counts():
    assert [counted(count, "row") for count in range(3)] == ["0 rows", "1 row", "2 rows"]
