import pytest

from tests.releases.stored import RELEASES


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    """The folder with what one release wrote."""
    return request.param
