"""Most objects state a wall-clock time and no zone. Ordering them against a reader's drawing needs one."""

import datetime as dt
from collections.abc import Iterable, Mapping

from thyrad.errors import InputError
from thyrad.imaging.attributes import written_at
from thyrad.imaging.instance import Instance, ObjectKind

_WITH_REGIONS = (ObjectKind.SEG, ObjectKind.RTSTRUCT, ObjectKind.REPORT)
_WESTMOST, _EASTMOST = dt.timedelta(hours=-12), dt.timedelta(hours=14)


def local_zone(instances: Iterable[Instance], received: Mapping[str, dt.datetime]) -> dt.tzinfo:
    """The zone of a study's times that state none. It is one for all, so that they keep their order.

    Nothing arrives before it is made, so arrivals bound the zone, wherever the server's clock is set. At that
    bound a drawing follows all that the reader could have seen, and an outline sent afterwards follows it.
    """
    offsets, stated = [], []
    for instance in instances:
        if instance.kind in _WITH_REGIONS and (time := _written_at(instance)):
            if time.tzinfo:
                stated.append(time.tzinfo)
            elif arrival := received.get(instance.sop_instance_uid):
                offsets.append(time.replace(tzinfo=dt.UTC) - arrival)
    if offsets:
        return dt.timezone(min(max(*offsets, _WESTMOST), _EASTMOST))
    return stated[0] if stated else dt.timezone(_EASTMOST)


def _written_at(instance: Instance) -> dt.datetime | None:
    try:
        return written_at(instance.elements)
    except (InputError, OverflowError):  # it is refused, with the cause, when its regions are read
        return None
