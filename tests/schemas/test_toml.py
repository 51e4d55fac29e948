"""The one reader of TOML."""

import pytest

from schemas.toml import NotToml, parse_toml


@pytest.mark.parametrize("part", ["a.", '"a\\".b" . ', "'a'."])
@pytest.mark.parametrize("form", ["{}z = 1", "[{}z]", "[[ {}z ]]", "x = {{y = 1, {}z = 1}}"])
def test_a_key_of_very_many_parts_is_refused_before_it_is_parsed(form, part):
    with pytest.raises(NotToml, match="more than 32 parts") as refusal:
        parse_toml(f"version = 1\n{form.format(part * 2000)}".encode())
    assert refusal.value.line == 2
    assert parse_toml(form.format(part * 31).encode())


def test_prose_and_the_mark_of_windows_are_read():
    text = "Yes. It is so, e.g. here. " * 100
    assert parse_toml(f'\ufefftext = "{text}"'.encode()) == {"text": text}
