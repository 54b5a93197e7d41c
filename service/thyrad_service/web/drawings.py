"""A reader's drawing, tried on its image so that one that cannot be used is refused at once."""

import secrets

from thyrad import codes
from thyrad.drawings import Drawing
from thyrad.errors import InputError
from thyrad.imaging import ObjectKind, read_study
from thyrad_service.store import Store
from thyrad_service.store.columns import now
from thyrad_service.store.inputs import instances_of
from thyrad_service.web.bodies import NewDrawing
from thyrad_service.web.editing import new_id
from thyrad_service.web.pictures import find_image
from thyrad_service.web.study import find, unheld


def checked_drawing(store: Store, study_uid: str, body: NewDrawing) -> Drawing:
    with store.read() as db:
        study = unheld(find(db, study_uid))
        image = find_image(store, db, study, body.sop_instance_uid)
        images = [image]
        if image.kind is ObjectKind.PET:
            images = [i for i in instances_of(db, store.spool, study) if i.series_uid == image.series_uid]
    time = now()
    drawing = Drawing(
        key=f"drawn-{time:%Y%m%d%H%M%S%f}-{secrets.token_hex(4)}",  # so that it sorts after older ones
        form=body.form,
        points=tuple(body.points),
        sop_instance_uid=body.sop_instance_uid,
        frame=body.frame if image.frames > 1 else None,
        tracking_uid=body.nodule_id or new_id(),
        codes=(codes.THYROID_NODULE,),
        site=body.site,
        plane=body.plane,
        time=time,
    )
    tried = read_study(images, drawings=[drawing])
    if not tried.nodules:
        raise InputError(f"This drawing cannot be used: {'; '.join(item.reason for item in tried.skipped)}")
    return drawing
