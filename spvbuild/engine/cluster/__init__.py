"""Runs tasks on Dask distributed. `client` is the build's side, and `node` the side of a Dask worker."""

import importlib.util
from collections.abc import Callable

from spvbuild.engine.executor import Executor
from spvbuild.errors import UsageError


def open_cluster(address: str, warn: Callable[[str], None]) -> Executor:
    if not importlib.util.find_spec("distributed"):
        raise UsageError("a cluster needs Dask: pip install 'spvbuild[cluster]'")
    from spvbuild.engine.cluster.client import ClusterExecutor

    return ClusterExecutor(address, warn)
