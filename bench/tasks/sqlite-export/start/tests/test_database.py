import pytest
from dbexport.database import open_readonly


def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(FileNotFoundError):
        open_readonly(str(tmp_path / "none.db"))
    assert not list(tmp_path.iterdir())
