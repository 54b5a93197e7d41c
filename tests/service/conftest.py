from contextlib import ExitStack, closing

import pytest
from sqlalchemy import select
from sqlalchemy.orm import undefer

from tests.support.sending import encoded
from tests.support.servers import Postgres
from thyrad.registry import discover
from thyrad_service.listener.recording import ingest
from thyrad_service.pipeline import Scorer
from thyrad_service.settings import Settings
from thyrad_service.store import Store
from thyrad_service.store.tables import JobRow, StudyRow
from thyrad_service.worker import jobs
from thyrad_service.worker.scoring import Attempt


class Bench:
    """The store with the worker's code in this process, so that a test decides what happens when."""

    def __init__(self, **settings):
        slow = [plugin.name for plugin in discover().plugins if plugin.name != "acr_tirads"]
        self.settings = Settings(**{"pacs": "PACS@127.0.0.1:9", "disabled_plugins": slow} | settings)
        self.store = Store.open(self.settings)
        self.scorer = Scorer(self.settings)

    def close(self):
        self.store.close()

    def receive(self, *datasets):
        for dataset in datasets:
            ingest(self.store, [encoded(dataset)], sender="test")
        return self.study(datasets[-1])

    def work(self):
        """Run every job that is due."""
        while leases := [
            lease for job in self.rows(JobRow) if (lease := jobs.claim(self.store, job.study_id))
        ]:
            for lease in leases:
                self.attempt(lease)

    def attempt(self, lease):
        Attempt(self.store, self.scorer, lease).run()

    def score(self, *datasets):
        self.receive(*datasets)
        self.work()
        return self.study(datasets[-1])

    def study(self, dataset):
        (study,) = self.rows(StudyRow, uid=dataset.StudyInstanceUID)
        return study

    def rows(self, table, **where):
        with self.store.read() as db:
            query = (
                select(table).filter_by(**where).order_by(*table.__table__.primary_key).options(undefer("*"))
            )
            return db.scalars(query).all()


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def bench(request, bench_with):
    on_server = request.param == "postgresql"
    return bench_with(database_url=request.getfixturevalue("postgres").new_database() if on_server else None)


@pytest.fixture
def bench_with(tmp_path):
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(closing(Bench(data_dir=tmp_path / "data", **settings)))
