"""Writing a Structured Report: thyrad against highdicom, from content to the bytes of a file.

The assessments are the tests' example nodule (two views, six models), once and ten times over. thyrad
starts from the assessment. highdicom is handed the finished content tree, and only builds the same
items with its own classes, wraps them in a ComprehensiveSR and saves it. The figure is the median CPU
time of alternating runs, on one thread.
"""

import io
import time
from dataclasses import replace
from statistics import median

import highdicom as hd
import numpy as np
from pydicom.sr.coding import Code as PydicomCode

from tests.sr import examples
from thyrad.codes import Code
from thyrad_sr.content import Graphic, Number, Reference
from thyrad_sr.parsing import parse

RUNS = 9


def concept(code):
    return (
        PydicomCode(code.value, code.scheme, code.meaning)
        if code
        else PydicomCode("260753009", "SCT", "Source")
    )


def content_item(item):
    name, relation = concept(item.concept), {"relationship_type": item.relation or None}
    match item.value:
        case None:
            built = hd.sr.ContainerContentItem(name, **relation)
        case Code() as code:
            built = hd.sr.CodeContentItem(name, concept(code), **relation)
        case Number(_, unit, exact):
            built = hd.sr.NumContentItem(name, exact, concept(unit), **relation)
        case Reference(image):
            built = hd.sr.ImageContentItem(name, image.sop_class_uid, image.sop_instance_uid, **relation)
        case Graphic(kind, points):
            built = hd.sr.ScoordContentItem(name, kind, np.array(points), **relation)
        case words:
            kind = hd.sr.UIDRefContentItem if item.value_type == "UIDREF" else hd.sr.TextContentItem
            built = kind(name, words, **relation)
    if item.children:
        built.ContentSequence = [content_item(child) for child in item.children]
    return built


def with_highdicom(tree):
    uids = examples.UIDS
    report = hd.sr.ComprehensiveSR([examples.IMAGE], content_item(tree), uids.series, 1, uids.instance, 1)
    report.save_as(io.BytesIO())


def cpu_ms(function, argument):
    start = time.process_time()
    function(argument)
    return 1000 * (time.process_time() - start)


def main():
    view = replace(examples.BMODE, segmentation=None)  # highdicom wants every referenced object at hand
    for count in (1, 10):
        nodules = (replace(examples.NODULE, id=f"2.25.{n + 1}", views=(view, view)) for n in range(count))
        assessment = examples.assessment(*nodules)
        tree = parse(examples.report(assessment))
        runs = [(cpu_ms(examples.written, assessment), cpu_ms(with_highdicom, tree)) for _ in range(RUNS)]
        ours, theirs = map(median, zip(*runs, strict=True))
        items = sum(1 for _ in tree.walk())
        print(f"{items:4} items: thyrad {ours:.1f} ms, highdicom {theirs:.0f} ms, ratio {theirs / ours:.0f}")


if __name__ == "__main__":
    main()
