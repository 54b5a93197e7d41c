"""Nodules made from words, for tests of the rules."""

import numpy as np

from thyrad.facts import Fact, Facts, Source
from thyrad.facts.text import parse
from thyrad.measurements import Quantity
from thyrad.study import Nodule
from thyrad.views import InstanceRef, View, ViewKind

_PLAIN = {"shape": "wider_than_tall", "margin": "smooth", "echogenic_foci": "none"}
TR2 = {**_PLAIN, "composition": "mixed", "echogenicity": "isoechoic"}
TR3 = {**TR2, "composition": "solid"}
TR4 = {**TR3, "echogenicity": "hypoechoic"}
TR5 = {**TR4, "echogenic_foci": "punctate"}


def nodule(label="Nodule 1", views=(), named=True, **facts):
    entries = [Fact(name, parse(name, str(value)), Source.READER) for name, value in facts.items()]
    return Nodule(f"id of {label}", label, tuple(views), Facts.of(entries), named=named)


def view(mm=None, kind=ViewKind.BMODE, image="1.2.3", measurements=(), **fields):
    return View(
        key=image,
        kind=kind,
        image=InstanceRef("1.2", "1.2.840.10008.5.1.4.1.1.6.1", image),
        outline=((0, 0), (4, 0), (4, 4), (0, 0)),
        measurements={**({Quantity.MAX_DIAMETER_MM: mm} if mm else {}), **dict(measurements)},
        pixels=np.zeros((4, 4), np.uint8),
        mask=np.ones((4, 4), bool),
        spacing_mm=None,
        **fields,
    )
