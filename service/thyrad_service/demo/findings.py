"""Facts as another program's Structured Report would carry them."""

import datetime as dt
import io
from collections.abc import Mapping

from pydicom import Dataset, dcmread

from thyrad import codes
from thyrad.facts import Fact, Source, Value
from thyrad_service.demo.dicom import new_uid
from thyrad_sr import concepts as c
from thyrad_sr.content import Item, Relation, attributes, coded, container, text
from thyrad_sr.encoding import encode_file
from thyrad_sr.fact_items import fact_items
from thyrad_sr.header import Uids, new_object
from thyrad_sr.writer import SR_DOCUMENT, measurement_report


def findings_report(image: Dataset, facts: Mapping[str, Mapping[str, Value]]) -> Dataset:
    """An SR in the image's study. `facts` has, by each nodule's label, its facts and the patient's."""
    groups = container(c.MEASUREMENTS, *(_group(label, values) for label, values in facts.items()))
    report = {
        **new_object(image, Uids(new_uid(), new_uid()), dt.datetime.now(), number=1),
        **SR_DOCUMENT,
        **attributes(measurement_report(image.ManufacturerModelName, groups)),
        "Manufacturer": image.Manufacturer,
        "ManufacturerModelName": image.ManufacturerModelName,
        "SeriesNumber": 200,
        "SeriesDescription": "Findings",
        "CompletionFlag": "COMPLETE",
    }
    return dcmread(io.BytesIO(encode_file(report)))


def _group(label: str, values: Mapping[str, Value]) -> Item:
    return container(
        c.GROUP,
        text(Relation.CONTEXT, c.TRACKING_ID, label),
        Item(Relation.CONTEXT, "UIDREF", c.TRACKING_UID, new_uid()),
        coded(Relation.CONTAINS, c.FINDING, codes.THYROID_NODULE),
        *(item for name, value in values.items() for item in fact_items(Fact(name, value, Source.REPORT))),
        template="1501",
    )
