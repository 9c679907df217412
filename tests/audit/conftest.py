import pytest


@pytest.fixture(autouse=True)
def own_data_folder(settings, tmp_path_factory):
    """A checkpoint there would outlive the rows that a test rolls back."""
    settings.HOOKGATE_DATA_DIR = tmp_path_factory.mktemp("data")
