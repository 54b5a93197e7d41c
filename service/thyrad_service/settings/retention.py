"""How long things are kept."""

from pydantic import BaseModel, Field


class RetentionSettings(BaseModel):
    keep_days: int | None = Field(
        default=None,
        ge=1,
        le=36_500,
        description="How long after its last change a finished study is deleted. If unset, nothing is.",
    )
