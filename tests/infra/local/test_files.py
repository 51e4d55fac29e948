import pytest

from infra.local.files import private_file, write_private


def test_a_private_file_is_its_owners_alone_even_where_it_replaces_a_public_one(tmp_path):
    (tmp_path / "a").touch(0o644)
    write_private(tmp_path / "a", "new")
    assert ((tmp_path / "a").read_text(), (tmp_path / "a").stat().st_mode & 0o777) == ("new", 0o600)


def test_a_failed_or_refused_write_leaves_the_old_file_and_no_draft(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), private_file(tmp_path / "a") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    with pytest.raises(FileExistsError), private_file(tmp_path / "a", replace=False) as file:
        file.write(b"new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
