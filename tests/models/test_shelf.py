from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.models import Toy, toy_model
from thyrad.models import ModelError, Shelf

FIRST, SECOND = toy_model(1.0), toy_model(2.0)


@pytest.fixture
def shelf(tmp_path):
    shelf = Shelf(tmp_path / "models")
    for model in (FIRST, SECOND):
        shelf.install(Toy(), model)
    return shelf


def test_installing_does_not_activate(shelf):
    assert shelf.active(Toy()) is None
    assert set(shelf.ids(Toy())) == {FIRST.id, SECOND.id}


def test_a_running_worker_sees_each_activation_and_rollback(shelf, tmp_path):
    plugin, worker, shipped = Toy(), Shelf(shelf.folder), toy_model(3.0)
    plugin.shipped_model = tmp_path / "shipped.json"
    shipped.write(plugin.shipped_model)
    changes = [
        (lambda: shelf.activate(plugin, FIRST.id), FIRST),
        (lambda: shelf.activate(plugin, SECOND.id[:6]), SECOND),
        (lambda: shelf.activate(plugin, SECOND.id), SECOND),
        (lambda: shelf.deactivate(plugin), shipped),
        (lambda: shelf.rollback(plugin), SECOND),
        (lambda: shelf.rollback(plugin), FIRST),
        (lambda: shelf.rollback(plugin), shipped),
    ]
    for change, expected in changes:
        change()
        assert worker.active(plugin).id == expected.id
        assert worker.active(plugin) is worker.active(plugin)
    with pytest.raises(ModelError, match="nothing to roll back"):
        shelf.rollback(plugin)


def test_a_worker_never_sees_half_an_activation(shelf):
    shelf.activate(Toy(), FIRST.id)
    with ThreadPoolExecutor(1) as pool:
        switching = pool.submit(lambda: [shelf.activate(Toy(), model.id) for model in (SECOND, FIRST) * 10])
        while not switching.done():
            assert Shelf(shelf.folder).active(Toy()).id in (FIRST.id, SECOND.id)
        switching.result()


def test_a_model_that_an_upgrade_retired_is_refused_and_not_replaced(shelf):
    shelf.activate(Toy(), FIRST.id)
    shelf.activate(Toy(), SECOND.id)
    upgraded = Toy()
    upgraded.inputs_version = 2
    for attempt in (shelf.active, shelf.rollback, lambda plugin: shelf.activate(plugin, FIRST.id)):
        with pytest.raises(ModelError, match="train it again"):
            attempt(upgraded)
    assert shelf.active_id(upgraded) == SECOND.id


def test_an_installed_file_that_was_edited_is_refused(shelf):
    shelf.activate(Toy(), FIRST.id)
    SECOND.write(shelf.path(Toy(), FIRST.id))
    with pytest.raises(ModelError, match="has changed"):
        shelf.active(Toy())


@pytest.mark.parametrize("name", ["", "nothing", "active", "../toy/active"])
def test_only_an_installed_model_can_be_activated(shelf, name):
    with pytest.raises(ModelError, match="does not name one model"):
        shelf.activate(Toy(), name)
