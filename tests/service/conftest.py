from contextlib import closing

import pytest

from tests.support.servers import Postgres
from thyrad_service.settings import Settings
from thyrad_service.store import Store


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture
def store(tmp_path, database_url):
    settings = Settings(data_dir=tmp_path / "data", database_url=database_url, pacs="PACS@127.0.0.1:9")
    with closing(Store.open(settings)) as store:
        yield store
