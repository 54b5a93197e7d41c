"""Studies and callers for the tests of the API and the pages."""

from dataclasses import replace

import httpx

from tests.support.sending import encoded, picture
from thyrad.facts.vocabulary import Site
from thyrad_service.demo import dicom
from thyrad_service.web import accounts, passwords
from thyrad_service.web.roles import Role

PASSWORD = "a long enough password"
FIVE_DESCRIPTORS = {
    "composition": "solid",
    "echogenicity": "hypoechoic",
    "shape": "taller_than_wide",
    "margin": "smooth",
    "echogenic_foci": "none",
}  # 7 points


def caller(store, name, role=Role.READER, **options):
    """A client with a program's token."""
    with store.write() as db:
        token = accounts.issue(db, accounts.add(db, "test", name, role, program=True), None)
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=store.settings.web_url, headers=headers, timeout=120, **options)


def add_user(store, name, role=Role.READER):
    password_hash = passwords.hash_password(PASSWORD)
    with store.write() as db:
        accounts.set_password(db, "test", accounts.add(db, "test", name, role), password_hash)
    return name


def nodules(*segments, **exam):
    """An image and a SEG for each `(label, site)`, in one study."""
    exam, objects = dicom.Exam(**exam), []
    for seed, (label, site) in enumerate(segments or [("Nodule 1", Site.LEFT)], start=3):
        drawn = picture(seed)
        image = dicom.ultrasound(exam, drawn.pixels, drawn.spacing_mm)
        objects += [image, dicom.segmentation(image, dicom.Segment(drawn.mask, label, site))]
    return objects


def of_two_patients():
    """A study whose second image names someone else."""
    exam, drawn = dicom.Exam(patient_name="Phantom^Ann", patient_id="A1"), picture(3)
    image = dicom.ultrasound(exam, drawn.pixels, drawn.spacing_mm)
    other = replace(exam, patient_name="Phantom^Bea", patient_id="B2")
    stray = dicom.ultrasound(other, picture(4).pixels, drawn.spacing_mm)
    return [image, dicom.segmentation(image, dicom.Segment(drawn.mask)), stray]


def multipart(files, boundary=b"edge"):
    head = b"--%s\r\nContent-Type: application/dicom\r\n\r\n" % boundary
    return b"".join(head + file + b"\r\n" for file in files) + b"--%s--\r\n" % boundary


def stow(client, objects, path="/dicomweb/studies"):
    """`objects` are datasets, or the whole body."""
    body = multipart(map(encoded, objects)) if isinstance(objects, list) else objects
    content_type = 'multipart/related; type="application/dicom"; boundary=edge'
    return client.post(path, content=body, headers={"Content-Type": content_type})
