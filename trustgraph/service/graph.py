"""The Python API over a live Neo4j graph."""

from collections.abc import Iterator
from os import PathLike, environ, fspath
from typing import Any, Unpack

import neo4j
import pandas as pd

from trustgraph._util.paths import home_folder
from trustgraph.data.dataset import Dataset, require_dataset
from trustgraph.data.ids import Ids, listed_ids
from trustgraph.errors import InputError
from trustgraph.service.attaching import Attaching
from trustgraph.service.discovery import Discovery
from trustgraph.service.edits import Edits
from trustgraph.service.fits import Fits
from trustgraph.service.moderation import Moderation
from trustgraph.store import derived, loading, reading
from trustgraph.store import state as states
from trustgraph.store.connecting import open_database
from trustgraph.store.replacing import replace_all
from trustgraph.store.state import CLUSTER, LOAD, REPLACE
from trustgraph.store.status import status_of
lazy from trustgraph.network import InferenceOptions, Sampling, TrustNetwork, clusters_in, infer_trust_in_blocks
lazy from trustgraph.service.trust_network import current_network
lazy from trustgraph.store.local.first_load import route_load

FEW_SOURCES = 10  # more than this, and reading the whole trust network is quicker than following it


def connect(
    uri: str | None = None,
    auth: tuple[str, str] | neo4j.Auth | None = None,
    *,
    database: str | None = None,
    driver: neo4j.Driver | None = None,
    home: str | PathLike[str] | None = None,
    models: str | PathLike[str] | None = None,
    local: bool = False,
) -> Graph:
    """Open the graph behind a `driver`, a `uri` and `auth`, or NEO4J_URI, or else start and open the local server's.

    `home` and `models` stand for TRUSTGRAPH_HOME and TRUSTGRAPH_MODELS, and `local` ignores the NEO4J_ variables.
    A given driver is left open. A setting that can't take effect, such as `database` for the local server, is an error.
    """
    folder, location = home_folder(home), fspath(models or environ.get("TRUSTGRAPH_MODELS", ""))
    return Graph(open_database(uri, auth, database, driver, folder, local), folder, location)


class Graph(Attaching, Edits, Fits, Moderation, Discovery):
    """Threads and forked processes may share it. Each answer uses the user's current data and the latest whole fit."""

    def load(self, data: Dataset, *, replace: bool = False) -> loading.LoadReport:
        """Merge `data` into the graph or, with `replace`, put it in place of the graph's data and models."""
        require_dataset(data)
        return route_load(self._database.server, data, lambda: self._load_by_cypher(data, replace))

    def _load_by_cypher(self, data: Dataset, replace: bool) -> loading.LoadReport:
        self.require_own_data()
        with self._exclusive(REPLACE if replace else LOAD) as lock:
            states.require_own_data(lock.state)
            if replace:
                return replace_all(lock, data, self._repository.new_folder(lock, "before-replace"))
            return loading.add(lock, data)

    def abandon_loads(self) -> bool:
        """Keep what cut-short loads wrote, and stop waiting for the rest. Says whether there was such a load."""
        with self._exclusive("load --abandon") as lock:
            states.require_own_data(lock.state)
            return loading.abandon(lock)

    def dataset(self) -> Dataset:
        """Users' own data, without anything that a fit wrote. Its `notes` name what was left out as invalid."""
        return self._read_whole(lambda state: reading.read_dataset(self._database, state.scales))

    def export(self, folder: str | PathLike[str]) -> list[str]:
        """Write CSV files in `folder` that `load` reads back. The result is notes on what they lack, if anything."""
        data = self.dataset()
        if not len(data.user_ids) + len(data.item_ids) + len(data.verdicts):  # it could overwrite a good backup
            raise InputError("The graph is empty, so nothing was exported. Check NEO4J_URI and TRUSTGRAPH_HOME.")
        data.write(folder)
        partial = "A `load` is under way or was cut short, so the graph, and this export, hold only part of its data."
        return data.notes + [partial] * (LOAD in self._state.unfinished)

    def status(self) -> dict[str, Any]:
        """Counts, scales, fitted models, how far the data has moved since the last fit, and what was cut short."""
        return status_of(self._database, self._home, self._repository.folder(self._read_state(), ""))

    def infer_trust(self, sources: Ids | None = None, **options: Unpack[InferenceOptions]) -> pd.DataFrame:
        """As `tg.infer_trust`: truster, trustee, probability, standard_error, trust."""
        return pd.concat(self.infer_trust_in_blocks(sources, **options), ignore_index=True)

    def infer_trust_in_blocks(
        self, sources: Ids | None = None, **options: Unpack[InferenceOptions]
    ) -> Iterator[pd.DataFrame]:
        """As `Graph.infer_trust`, in blocks. It reads only what differs from the last fit's trust, if there is one."""
        names = None if sources is None else listed_ids(sources, "user")

        def read(state: states.GraphState) -> tuple[TrustNetwork, float | None]:
            strength = state.strength if options.get("strength") is None else options["strength"]
            nearby = names is not None and len(names) <= FEW_SOURCES and strength is not None
            return current_network(self._database, self._repository, state, names if nearby else None), strength

        data, options["strength"] = self._read_whole(read)
        return infer_trust_in_blocks(data, names, **options)

    def cluster(self, radius: float = 2, seed: int = 0, **options: Unpack[Sampling]) -> pd.DataFrame:
        """As `tg.cluster`, with its `options`: user, cluster. It stores each `cluster`, where the graph allows."""
        with self._exclusive(CLUSTER) as lock:
            states.require_finished(lock.state, REPLACE, LOAD)
            raters = reading.users_with_items(self._database, lock.state.scales.rating)
            data = current_network(self._database, self._repository, lock.state, others=raters)
            labels = clusters_in(data, radius, seed, **options)
            with lock.marked_unfinished() as outcome:
                derived.write_clusters(lock, labels)
                derived.clear_forgotten(lock, data.user_ids.ids)
                if options.get("strength") is None:
                    outcome["strength"] = labels.attrs["strength"]
        return labels
