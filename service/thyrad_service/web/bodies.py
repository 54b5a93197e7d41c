"""What requests may carry."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from thyrad.facts import FIELDS
from thyrad.facts.vocabulary import Site
from thyrad.views import Form, Plane, ViewKind

MAX_POINTS = 20_000

Version = Annotated[
    int, Field(description="The nodule's `version` in the study's `entries`, or 0 if absent.")
]
UltrasoundKind = Literal[ViewKind.BMODE, ViewKind.DOPPLER, ViewKind.CONTRAST, ViewKind.ELASTOGRAPHY]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_max_length=256)


class Login(Body):
    name: str
    password: str


class Link(Body):
    link: str


class NewPassword(Body):
    current: str = ""
    new: str


class FactChanges(Body):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    version: Version
    facts: dict[str, str | None] = Field(
        min_length=1,
        max_length=len(FIELDS),
        description="Values as in a facts table. Null withdraws what a reader entered.",
        examples=[{"composition": "solid", "echogenic_foci": "rim+punctate", "size_mm": "1.6 cm"}],
    )


class NewDrawing(Body):
    form: Literal[Form.OUTLINE, Form.ELLIPSE, Form.BOX]
    points: list[tuple[float, float]] = Field(
        min_length=2,
        max_length=MAX_POINTS,
        description="Column and row, as in a DICOM SCOORD: vertices, the ends of two axes, or corners.",
    )
    sop_instance_uid: str
    frame: int | None = Field(default=None, ge=1)
    site: Site | None = None
    plane: Plane | None = None
    nodule_id: str | None = Field(default=None, min_length=1, description="Left out, it is a new nodule.")
    version: Version | None = None

    @model_validator(mode="after")
    def _nodule_has_its_version(self) -> Self:
        if (self.nodule_id is None) != (self.version is None):
            raise ValueError("nodule_id and version go together")
        return self


class Join(Body):
    version: Version
    other_id: str
    other_version: Version


class ViewChange(Body):
    key: str
    version: Version


class KindChange(ViewChange):
    kind: UltrasoundKind | None = Field(description="Null leaves it to thyrad again.")


class FocusAnswer(Body):
    nodule_id: str | None = Field(min_length=1, description="Null dismisses the focus.")
    version: Version = 0


class HoldChoice(Body):
    keep: int = Field(ge=0, lt=2**63, description="The `id` of one of the hold's choices.")
