"""The schema, the spool and the embedded broker."""

import errno
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from kombu import Queue
from sqlalchemy import delete, text

import thyrad_service.web.tables  # noqa: F401 (its tables belong to the schema)
from tests.support.sending import encoded, phantom_study
from tests.support.servers import wait_for
from thyrad.errors import InputError
from thyrad_service.broker import STUDIES, Broker
from thyrad_service.listener.indexer import Indexer
from thyrad_service.listener.intake import Refused, Status, receive
from thyrad_service.listener.recording import ingest, record
from thyrad_service.store.columns import Base
from thyrad_service.store.tables import InstanceRow, StudyRow


def test_the_migrations_make_the_tables_that_the_code_declares(bench):
    with bench.store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_database_from_a_later_release_is_refused(bench):
    with bench.store.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="later release"):
        bench.store.upgrade()


def test_deleting_a_study_deletes_all_that_belongs_to_it(bench):
    bench.score(*phantom_study())
    with bench.store.write() as db:
        db.execute(delete(StudyRow))
        assert [
            table.name for table in Base.metadata.sorted_tables if db.execute(table.select()).first()
        ] == []


def test_what_a_crash_left_in_the_inbox_is_recorded_once(bench):
    spool = bench.store.spool
    objects = [*phantom_study(), phantom_study()[0]]
    _, unrenamed, recorded = (receive(spool, [encoded(dataset)], "test") for dataset in objects)
    unrenamed.path.rename(unrenamed.path.with_suffix(".part"))  # as a power cut may leave it
    os.link(recorded.path, spare := spool.root / "spare")
    record(bench.store, [recorded], 0)
    spare.rename(recorded.path)  # as if it had died between the commit and the clearing
    spool.blank().write_bytes(encoded(phantom_study()[0]))  # never acknowledged

    stopping = threading.Event()
    (indexer := threading.Thread(target=Indexer(bench.store).run, args=[stopping])).start()
    wait_for(lambda: len(bench.rows(InstanceRow)) >= 3 and not spool.unindexed())
    stopping.set()
    indexer.join()
    rows = bench.rows(InstanceRow)
    assert sorted(row.sop_instance_uid for row in rows) == sorted(d.SOPInstanceUID for d in objects)
    assert all((spool.root / row.path).exists() for row in rows)


def test_several_parts_may_begin_one_study_at_once(bench):
    uid = phantom_study()[0].StudyInstanceUID
    images = [phantom_study(study_uid=uid)[0] for _ in range(8)]
    with ThreadPoolExecutor(len(images)) as parts:
        list(parts.map(bench.receive, images))
    assert (bench.study(images[0]).revision, len(bench.rows(InstanceRow))) == (8, 8)


@pytest.mark.filterwarnings("ignore")
def test_text_far_longer_than_dicom_allows_is_refused_or_cut(bench):
    with pytest.raises(Refused, match="over 256 characters"):
        bench.receive(*phantom_study(patient_name="x" * 5000))
    assert len(bench.receive(*phantom_study(description="x" * 5000)).description) == 256


def test_an_object_is_synced_whole_before_it_is_acknowledged(bench_with, monkeypatch):
    spool, content, synced = bench_with().store.spool, encoded(phantom_study()[0]), []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor)))
    path = receive(spool, [content], "test").path
    folder, file = synced
    assert (folder.st_ino, file.st_ino, file.st_size) == (
        spool.inbox.stat().st_ino,
        path.stat().st_ino,
        len(content),
    )


def test_a_disk_that_fills_in_mid_object_refuses_it_and_keeps_nothing(bench_with, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    spool = bench_with().store.spool
    spool.blank()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Refused, match="disk is full") as refusal:
        receive(spool, [encoded(phantom_study()[0])], "test")
    assert refusal.value.status is Status.OUT_OF_RESOURCES
    assert not any(path.stat().st_size for path in spool.inbox.iterdir())


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(128, 1200), st.integers(0, 255)), max_size=4), st.integers(0, 3000))
def test_a_damaged_object_is_either_recorded_or_refused(bench, changes, length):
    content = bytearray(encoded(phantom_study()[0]))
    for position, value in changes:
        content[position] = value
    with suppress(Refused):
        arrival = ingest(bench.store, [bytes(content[: length if length < 1500 else None])], sender="test")
        assert arrival.wanted == any(arrival.path.name in row.path for row in bench.rows(InstanceRow))
    assert bench.store.spool.unindexed() == []


def produce(settings, first):
    Broker(settings).wake_workers(range(first, first + 200))


def test_the_embedded_broker_delivers_every_message_of_four_producers(bench_with):
    bench, received = bench_with(), []
    fork = multiprocessing.get_context("fork")
    producers = [fork.Process(target=produce, args=(bench.settings, 200 * n)) for n in range(4)]
    for producer in producers:
        producer.start()
    with (
        bench.store.broker.app.connection_for_read() as connection,
        connection.Consumer(
            [Queue(STUDIES)], callbacks=[lambda body, _: received.extend(body[0])], no_ack=True
        ),
    ):
        while any(producer.is_alive() for producer in producers) or bench.store.broker.backlog():
            with suppress(TimeoutError):
                connection.drain_events(timeout=0.1)
    assert sorted(received) == list(range(800))
