"""The administrator's manual, as tests read it. Run this module to rewrite its tables from the code."""

import json
import re
import shlex
from pathlib import Path

from pydicom.uid import UID

from tests.support.outside import ROOT
from thyrad import imaging
from thyrad.facts.labs import ANALYTES
from thyrad_service.delivery.dimse import SENT_CLASSES, SENT_SYNTAXES, STUDY_ROOT_MOVE
from thyrad_service.listener import accepted, negotiation
from thyrad_service.settings import Settings

PAGES = ("install", "operations", "labs", "settings", "conformance")

_GENERATED = re.compile(r"(<!-- from the code: (\w+) -->\n)(?:\|.*\n)*")
_KINDS = {"ultrasound": "Ultrasound", "pet": "PET", "seg": "Regions", "rtstruct": "Regions"}
_NEWER_THAN_PYDICOM = {"1.2.840.10008.5.1.4.1.1.66.7": "Label Map Segmentation Storage"}


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page(name), re.MULTILINE | re.DOTALL)


def commands(name, program="thyrad"):
    """The arguments of each line of the page's shell blocks that begins with `program`."""
    lines = (shlex.split(line, comments=True) for block in blocks(name, "sh") for line in block.splitlines())
    return [words[1:] for words in lines if words[:1] == [program]]


def refreshed(text):
    return _GENERATED.sub(lambda match: match[1] + _table(*_rows(match[2])), text)


def _table(heading, *rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, ["---"] * len(heading), *rows))


def _named(uid):
    uid = UID(uid)
    return _NEWER_THAN_PYDICOM.get(uid, uid.name + (" (retired)" if uid.is_retired else "")), uid


def _default(value):
    return "unset" if value is None else f"`{json.dumps(str(value) if isinstance(value, Path) else value)}`"


def _rows(table):
    match table:
        case "analytes":
            yield "Name", "Test", "LOINC", "Units"
            for name, analyte in ANALYTES.items():
                yield f"`{name}`", analyte.title, ", ".join(analyte.loinc), ", ".join(analyte.factors)
        case "kept":
            yield "SOP class", "UID", "Read as"
            for uid, kind in imaging.STORAGE_CLASSES.items():
                yield *_named(uid), _KINDS.get(kind, "Facts and outlines")
        case "syntaxes":
            yield "Transfer syntax", "UID", "Preference", "Pixels read"
            for uid, tier in accepted.TRANSFER_SYNTAXES.items():
                yield *_named(uid), str(tier + 1), "Yes" if uid in imaging.TRANSFER_SYNTAXES else "No"
        case "proposed":
            yield "SOP class", "UID", "Transfer syntaxes"
            for uid in (accepted.VERIFICATION, *SENT_CLASSES, STUDY_ROOT_MOVE):
                yield *_named(uid), ", ".join(syntax.name for syntax in SENT_SYNTAXES)
        case "identity":
            yield "Parameter", "Value"
            yield "Implementation Class UID", negotiation.IMPLEMENTATION_CLASS_UID
            yield "Implementation Version Name", negotiation.IMPLEMENTATION_VERSION
            yield "Largest PDU received", f"{negotiation.MAXIMUM_PDU_BYTES:,} bytes"
            yield "Largest object received", f"{imaging.limits.MAX_OBJECT_BYTES >> 30} GiB"
            yield "Storage classes accepted", f"{accepted.STORAGE_ROOT}*"
        case "rejections":
            yield "Cause", "Result", "Source", "Reason"
            for rejection in negotiation.Rejection:
                cause = rejection.name.replace("_", " ").capitalize().replace(" ae ", " AE ")
                yield cause, *map(str, rejection.value)
        case section:
            (fields,) = (base.model_fields for base in Settings.__bases__ if base.__name__ == section)
            yield "Setting", "Default", "Meaning"
            for name, field in fields.items():
                choices = (
                    re.findall(r"'(\w+)'", str(field.annotation))
                    if "Literal" in str(field.annotation)
                    else []
                )
                listed = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
                yield f"`{name}`", _default(field.default), field.description + listed


if __name__ == "__main__":
    for _name in PAGES:
        (ROOT / "docs" / f"{_name}.md").write_text(refreshed(page(_name)))
