"""What an account may do."""

from enum import StrEnum, auto


class Role(StrEnum):
    SENDER = auto()  # may only send DICOM objects
    MONITOR = auto()  # may only read the metrics
    READER = auto()  # sees and completes studies
    ADMIN = auto()  # all of that; also resolves holds and reads the whole audit trail

    def includes(self, other: "Role") -> bool:
        return self in (other, Role.ADMIN)
