from contextlib import closing

import pytest
from sqlalchemy import select

from tests.support.administration import deliver, obx, oru, thyrad
from tests.support.sending import encoded, phantom_study
from tests.support.servers import HOST
from tests.support.web import caller
from thyrad_service.labs.server import answer
from thyrad_service.listener.intake import receive
from thyrad_service.ops import backup
from thyrad_service.ops.deletion import purge
from thyrad_service.store.columns import Base
from thyrad_service.store.tables import InstanceRow, StudyRow


def contents(bench):
    """Every row but the audit trail's, and every file."""
    with bench.store.read() as db:
        rows = {
            table.name: db.execute(select(table).order_by(*table.primary_key)).all()
            for table in Base.metadata.sorted_tables
            if table.name != "audit"
        }
    folder = bench.settings.data_dir
    files = [*folder.glob("spool/**/*.dcm"), *folder.glob("models/*/*")]
    return rows, {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(params=["sqlite", "postgresql"])
def empty(request, bench_with, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    with closing(type(bench_with())(data_dir=tmp_path / "new", database_url=url)) as bench:
        yield bench


def test_a_backup_of_either_database_is_restored_whole_to_either(bench, empty, tmp_path):
    answer(bench.store, oru(obx()), HOST)
    caller(bench.store, "program").close()
    image, segmentation = phantom_study(patient_id="P1", issuer="HOSPITAL")
    bench.score(image, segmentation)
    receive(bench.store.spool, [encoded(phantom_study()[0])], "still in the inbox")
    (bench.settings.data_dir / "models" / "any").mkdir(parents=True)
    for name in ("active.json", "report.html"):
        (bench.settings.data_dir / "models" / "any" / name).write_text("{}")

    thyrad(bench.settings, "backup", tmp_path / "what? 100%")
    thyrad(empty.settings, "restore", tmp_path / "what? 100%")
    assert contents(empty) == contents(bench)
    assert [dataset.Modality for dataset in deliver(empty.store)] == ["SR", "OT"]
    assert empty.score(*phantom_study()).id == 2


def test_a_backup_is_consistent_when_studies_come_and_go_during_it(bench, tmp_path, monkeypatch):
    for name in ("STAYS", "GOES"):
        bench.score(*phantom_study(patient_id=name))
    deliver(bench.store)
    copy_tables = backup._copy_tables

    def copy_while_busy(source, target):
        monkeypatch.undo()
        source.execute(select(StudyRow.id)).all()
        purge(bench.store, "GOES", "", "test")
        bench.receive(*phantom_study(patient_id="COMES"))
        copy_tables(source, target)
        assert set(target.scalars(select(InstanceRow.patient_id))) == {"STAYS", "GOES"}

    monkeypatch.setattr(backup, "_copy_tables", copy_while_busy)
    manifest = backup.back_up(bench.store, tmp_path / "backup", "test")
    assert not manifest.lost
    assert set(manifest.files) == {"thyrad.sqlite", *map(str, contents(bench)[1])}


def test_nothing_is_overwritten_and_damage_is_noticed(bench_with, tmp_path):
    bench, saved, new = bench_with(), tmp_path / "backup", {"data_dir": tmp_path / "new"}
    assert "empty or of another release" in thyrad(new, "backup", saved, status=1)
    bench.score(*phantom_study())
    thyrad(bench.settings, "backup", saved)
    before = contents(bench)
    assert "not empty" in thyrad(bench.settings, "backup", saved, status=1)
    assert "already holds" in thyrad(bench.settings, "restore", saved, status=1)
    assert contents(bench) == before

    file = next(iter(before[1]))
    (new["data_dir"] / file).parent.mkdir(parents=True)
    (new["data_dir"] / file).write_text("someone else's")
    assert "would be overwritten" in thyrad(new, "restore", saved, status=1)
    (saved / file).unlink()
    assert "damaged" in thyrad(new, "restore", saved, "--check", status=1)
    (saved / backup.MANIFEST).unlink()
    assert "cut short" in thyrad(new, "restore", saved, status=1)

    (bench.settings.data_dir / file).unlink()
    assert "has lost 1 files" in thyrad(bench.settings, "backup", tmp_path / "second", status=1)
    assert "is whole" in thyrad(new, "restore", tmp_path / "second", "--check")
