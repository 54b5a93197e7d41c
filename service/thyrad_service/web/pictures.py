"""A study's images, as a browser can show them."""

import io
from contextlib import suppress
from dataclasses import dataclass

from PIL import Image
from sqlalchemy import select
from sqlalchemy.orm import Session

from thyrad.errors import InputError
from thyrad.imaging import Instance, ObjectKind, frame_image
from thyrad_service.store import Store
from thyrad_service.store.tables import InstanceRow, Standing, StudyRow
from thyrad_service.web.errors import NotFound
from thyrad_service.web.study import assessment, instance_of

THUMBNAIL_PX = 192


@dataclass(frozen=True)
class Picture:
    sop_instance_uid: str
    modality: str
    description: str
    columns: int
    rows: int
    frames: int
    pixel_aspect: float  # a pixel's height over its width


def pictures(store: Store, db: Session, study: StudyRow) -> list[Picture]:
    """Every ultrasound image, and the PET slices on which a lesion is outlined."""
    outlined = {view["sop_instance_uid"] for n in assessment(db, study)["nodules"] for view in n["views"]}
    rows = db.scalars(select(InstanceRow).filter_by(study_id=study.id, standing=Standing.IN_USE))
    found = []
    for item in (instance_of(store, row) for row in sorted(rows, key=lambda row: row.id)):
        if item.kind is ObjectKind.ULTRASOUND or item.sop_instance_uid in outlined:
            with suppress(InputError):  # a damaged header must not hide the other images
                found.append(_picture(item))
    return found


def _picture(item: Instance) -> Picture:
    header = item.elements
    height, width = (header.numbers("PixelAspectRatio") or header.numbers("PixelSpacing") or (1, 1))[:2]
    return Picture(
        item.sop_instance_uid,
        item.modality,
        header.text("SeriesDescription"),
        header.integer("Columns"),
        header.integer("Rows"),
        item.frames,
        height / width if height > 0 and width > 0 else 1,
    )


def find_image(store: Store, db: Session, study: StudyRow, sop_instance_uid: str) -> Instance:
    query = select(InstanceRow).filter_by(study_id=study.id, sop_instance_uid=sop_instance_uid)
    row = db.scalar(query.filter_by(standing=Standing.IN_USE))
    image = instance_of(store, row) if row else None
    if image is None or image.kind not in (ObjectKind.ULTRASOUND, ObjectKind.PET):
        raise NotFound("thyrad has not received this image. Send it from the PACS first.")
    return image


def frame_png(image: Instance, frame: int | None, *, thumbnail: bool = False) -> bytes:
    if frame and frame > image.frames:
        raise NotFound(f"This image has no frame {frame}.")
    picture = Image.fromarray(frame_image(image, frame))
    if thumbnail:
        picture.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))
    return png(picture)


def png(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=1)  # speckle hardly compresses at any level
    return file.getvalue()
