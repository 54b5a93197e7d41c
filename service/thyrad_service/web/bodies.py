"""What requests may carry."""

from pydantic import BaseModel, ConfigDict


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
