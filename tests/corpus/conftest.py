import pytest


@pytest.fixture
def tree(tmp_path):
    """A function that creates empty files with the given names and returns their root directory."""

    def create_files(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return tmp_path

    return create_files
