import ast
import re
from pathlib import Path

from pydicom.sr._concepts_dict import concepts

import thyrad_service.demo
import thyrad_sr
from tests.support.outside import ROOT
from thyrad.facts import FIELDS
from thyrad.facts.scalars import keyword


def calls(function, *packages):
    for package in packages:
        for path in Path(package.__file__).parent.glob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                named = isinstance(node, ast.Call) and getattr(node.func, "id", "") == function
                if named and all(isinstance(argument, ast.Constant) for argument in node.args):
                    yield tuple(argument.value for argument in node.args)


def test_every_standard_code_means_what_pydicoms_dictionary_says():
    known = {
        (value, scheme, keyword(re.sub(r"\(.*\)$", "", meaning)))
        for scheme, by_keyword in concepts.items()
        for entries in by_keyword.values()
        for value, (meaning, _) in entries.items()
    }
    used = {(v, scheme, keyword(m)) for v, scheme, m in calls("Code", thyrad_sr, thyrad_service.demo)}
    assert len(used) > 80
    # The dictionary lacks TID 1500's language and its last heading, and SNOMED's code for thyroid FNA.
    assert {value for value, _, _ in used - known} == {"en", "C0034375", "442865000"}


def test_the_docs_list_every_private_code_and_none_is_also_a_fact():
    page = (ROOT / "docs" / "report.md").read_text(encoding="utf-8")
    values = [value for value, _ in calls("private", thyrad_sr)]
    assert len(set(values)) == len(values) > 20
    assert [value for value in [*values, *FIELDS] if f"`{value}`" not in page] == []
    assert not set(values) & set(FIELDS)
