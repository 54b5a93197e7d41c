import threading
from contextlib import closing, contextmanager

import pytest

from tests.support import browser
from tests.support.servers import HOST, Orthanc, Thyrad, free_port, wait_for
from tests.support.web import add_user
from thyrad_service.settings import Settings
from thyrad_service.store import Store
from thyrad_service.web.roles import Role
from thyrad_service.web.server import create_server


@pytest.fixture(scope="session")
def web_alone(tmp_path_factory):
    """Runs the web part in this process, with no listener or worker, and gives its store."""

    @contextmanager
    def serving(**settings):
        settings = Settings(data_dir=tmp_path_factory.mktemp("web"), http_port=free_port(), **settings)
        with closing(Store.open(settings)) as store:
            server = create_server(store)
            thread = threading.Thread(target=server.run)
            thread.start()
            try:
                wait_for(lambda: server.started or not thread.is_alive())
                yield store
            finally:
                server.should_exit = True
                thread.join()

    return serving


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    """Orthanc, the whole service, and a port for a viewer that the service trusts."""
    folder, viewer_port = tmp_path_factory.mktemp("hospital"), free_port()
    origins = [f"http://{HOST}:{viewer_port}"]
    with (
        Orthanc(folder / "pacs", dicomweb=True) as pacs,
        Thyrad(folder / "thyrad", pacs=pacs.address, viewer_origins=origins) as thyrad,
    ):
        add_user(thyrad.store, "reader")
        add_user(thyrad.store, "admin", Role.ADMIN)
        yield pacs, thyrad, viewer_port


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as launched:
        yield launched
