import contextlib

import pytest

import spvbuild
from support.watching import Watch


@pytest.fixture
def watch(project):
    """Starts a watcher in the project, and unless told otherwise waits for its first round."""
    with contextlib.ExitStack() as stack:

        def start(*arguments, style=("--json",), wait=True, command=None):
            running = Watch(project.root, "-j1", *style, *arguments, command=command)
            stack.callback(running.stop)
            running.first = running.round() if wait else None
            return running

        yield start


@pytest.fixture
def is_current(project):
    """Whether the output folder is what a build would leave."""

    def check():
        before = project.outputs()
        spvbuild.build(project.root / "spvbuild.toml")
        return project.outputs() == before

    return check
