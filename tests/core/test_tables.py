import csv
import datetime as dt
import io
import json

import openpyxl
import pytest

from thyrad import tables
from thyrad.errors import InputError
from thyrad.facts.table import read_facts

CLEAN = """\
accession,nodule,size_mm,shape,echogenic_foci,tsh,tsh_date
007,Nœud 1,12.5,taller_than_wide,rim+punctate,0.125,2026-01-31
007,Nœud 2,8,,none,,
"""
EUROPEAN = """\
Thyroid clinic, January;;;
;;;
Accession Number;NODULE;Size (cm);Shape;Echogenic foci;TSH [µIU/mL];TSH date
007;Nœud 1;1,25;Taller than wide;"Punctate; Rim";0,125;31.01.2026
;;;;;;
007; Nœud 2 ;0,8;n/a;None
"""


def rows(path, content=None, encoding="utf-8", **more):
    if content is not None:
        path.write_text(content, encoding, newline="")
    return [(row.accession, row.nodule, row.facts) for row in read_facts(path, **more).rows]


@pytest.fixture
def clean(tmp_path):
    found = rows(tmp_path / "clean.csv", CLEAN)
    assert [len(facts) for _, _, facts in found] == [4, 2]
    return found


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_european_export_reads_like_a_clean_table(tmp_path, clean, encoding):
    assert rows(tmp_path / "t.csv", EUROPEAN.replace("\n", "\r\n"), encoding) == clean


def test_a_workbook_reads_like_a_clean_table(tmp_path, clean):
    book = openpyxl.Workbook()
    book.active.append(["Notes for the reader"])
    sheet = book.create_sheet("Nodules")
    sheet.append(["Cohort"])
    sheet.append(CLEAN.splitlines()[0].split(","))
    sheet.append(["007", "Nœud 1", 12.5, "Taller-than-wide", "rim + punctate", 0.125, dt.date(2026, 1, 31)])
    sheet.append(["007", "Nœud 2", 8.0, None, "none"])
    book.save(tmp_path / "t.xlsx")
    assert rows(tmp_path / "t.xlsx") == clean


def test_a_labs_unit_may_be_part_of_its_columns_name(tmp_path):
    named = rows(tmp_path / "a.csv", "tsh_miu_l,FT4_ng_dL\n0.1,1.2\n")
    assert named == rows(tmp_path / "b.csv", "tsh,ft4\n0.1,1.2 ng/dL\n")


def test_a_row_that_holds_only_a_remark_is_no_nodule(tmp_path):
    assert len(rows(tmp_path / "t.csv", "nodule,age,remarks\nA,50,\n,,checked twice\n")) == 1


def test_json_reads_like_a_clean_table(tmp_path, clean):
    records = list(csv.DictReader(io.StringIO(CLEAN)))
    records[0] |= {"size_mm": 12.5, "echogenic_foci": ["rim", "punctate"]}
    assert rows(tmp_path / "t.json", json.dumps(records)) == clean


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            "nodule,Margin\nA,smooth\nB,spiky\n",
            "row 3, column 'Margin': 'spiky' is not allowed; use one of smooth,",
        ),
        ("nodule,size\nA,1.2\n", "could be mm or cm"),
        ("nodule,size_mm\nA,12,5\n", "row 2 has more cells than the header"),
        ("nodule;size_mm;tg\nA;12,5;1.234\n", "ambiguous"),
        ("nodule,size_mm,Size (cm)\nA,1,2\n", "both mean size_mm"),
        ("nodule,suspicous_nodes\nA,yes\n", "is it suspicious_nodes"),
        ("accession,nodule,age\n1,A,40\n1,B,50\n", "rows 2 and 3 give the same patient a different age"),
        ("accession,size_mm\n1.23E+11,4\n", "format the column as text"),
        ('size_mm,age,nodule\n1,2,"A\n3,4,B\n5,6,C\n', "unexpected end of data"),
        ("a,b\n1,2\n", "no header row"),
        ("", "no header row"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        rows(tmp_path / "t.csv", content)


def test_a_damaged_workbook_and_an_oversized_table_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="not a readable xlsx"):
        rows(tmp_path / "t.xlsx", CLEAN)
    monkeypatch.setattr(tables, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="more than 2 rows"):
        rows(tmp_path / "t.csv", CLEAN)


def test_other_columns_are_kept_if_asked_for_and_else_listed(tmp_path):
    (tmp_path / "t.csv").write_text("nodule,Final Diagnosis,Comment\nA,Benign,none\n")
    table = read_facts(tmp_path / "t.csv", extra_columns=["final_diagnosis"])
    assert (table.rows[0].extra, table.ignored_columns) == ({"final_diagnosis": "Benign"}, ("Comment",))


def test_written_text_cannot_run_as_a_formula():
    file = io.StringIO()
    tables.write_csv(file, [["=1+1", " @x", "-a", "plain", -1.5]])
    assert file.getvalue() == "'=1+1,' @x,'-a,plain,-1.5\r\n"


@pytest.mark.parametrize(("other", "month"), [("25/04/2026", 4), ("04/25/2026", 3)])
def test_a_column_settles_the_order_of_its_dates(tmp_path, other, month):
    (tmp_path / "t.csv").write_text(f"accession,study_date\n1,03/04/2026\n2,{other}\n* a footnote\n")
    assert [row.study_date.month for row in read_facts(tmp_path / "t.csv").rows] == [month, 4]
