"""Running the rows of a file on a Dask cluster.

The library and the row logic stay on the client. Only jobs are sent, as to the local worker.
"""

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from sceneproof.domain.errors import SceneproofError
from sceneproof.domain.settings import Settings
from sceneproof.service.runtime.engine import Engine

if TYPE_CHECKING:
    from sceneproof.service.cluster.worker_pool import WorkerPool


def connect_to_cluster(
    address: str, engine: Engine, settings: Settings, notify: Callable[[str], object]
) -> "WorkerPool":
    """Connect to the Dask scheduler at `address`. `notify` is told of lost and excluded workers."""
    if not find_spec("distributed"):
        raise SceneproofError(
            "A cluster needs Dask, which is not installed. In Sceneproof's source folder, run: "
            "pip install '.[cluster]'. The standalone app cannot use a cluster."
        )
    from sceneproof.service.cluster.worker_pool import WorkerPool

    return WorkerPool(address, engine, settings, notify)
