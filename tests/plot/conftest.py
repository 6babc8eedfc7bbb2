import pytest

from tests.plot.axes import new_axes


@pytest.fixture
def ax():
    return new_axes()
