import pytest

from spvbuild.device.vulkan.program import DeviceChoice
from spvbuild.device.vulkan.session import Session
from support.tools import LAVAPIPE


@pytest.fixture(scope="module")
def _shared_session():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in LAVAPIPE.items():
            patch.setenv(name, value)
        session = Session(DeviceChoice(validate=True))
    with session:
        yield session


@pytest.fixture
def session(_shared_session, lavapipe):
    """Under the validation layer, since what a driver makes of a faulty harness would prove nothing."""
    yield _shared_session
    assert _shared_session.take_errors() == []
