"""How a model file holds an array that is too long to read: its little-endian bytes, in Base64."""

import base64
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, NonNegativeInt, PlainSerializer, PlainValidator

Floats = NDArray[np.float64]


class _Packed(BaseModel, extra="forbid"):
    dtype: Literal["float16", "float32", "float64", "int32", "int64"]
    shape: tuple[NonNegativeInt, ...]
    base64: str


def _unpack(value: object) -> NDArray[Any]:
    packed = _Packed.model_validate(value)
    data = base64.b64decode(packed.base64, validate=True)
    array = np.frombuffer(data, np.dtype(packed.dtype).newbyteorder("<")).reshape(packed.shape)
    if not np.isfinite(array).all():
        raise ValueError("the array holds a value that is not a finite number")
    return array


def _pack(array: NDArray[Any]) -> dict[str, object]:
    data = array.astype(array.dtype.newbyteorder("<")).tobytes()
    return {"dtype": array.dtype.name, "shape": array.shape, "base64": base64.b64encode(data).decode()}


Array = Annotated[NDArray[Any], PlainValidator(_unpack), PlainSerializer(_pack)]
