import pytest

from schemas.toml import NotToml, parse_toml


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("```toml\na = 1\n```", "lines of ```"),
        ("a = 1\rb = 2\r", "line ends"),
        ("a = 1\r\nb =\xa02\r\n", "no-break space"),
        ("a = “b”", "curly quotes"),
        ('a = "C:\\data\\limits.csv"', "single quotes"),
    ],
)
def test_a_slip_that_is_hard_to_see_is_named(text, fix):
    with pytest.raises(NotToml, match=fix):
        parse_toml(text.encode())
