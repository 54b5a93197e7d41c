"""Where the service keeps its data, and how its workers run."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field


class RunningSettings(BaseModel):
    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = Field(
        default=Path("~/.local/share/thyrad"),
        validate_default=True,
        description="The folder of received objects and models. Every part of the service must see it.",
    )
    database_url: str | None = Field(
        default=None,
        repr=False,
        pattern=r"^(postgres(ql)?(\+psycopg)?|sqlite)://",
        description="postgresql://user:password@host/name. If unset, SQLite in the data folder.",
    )
    broker_url: str | None = Field(
        default=None,
        repr=False,
        pattern=r"^(rediss?|redis\+socket)://",
        description="redis://:password@host:port/0. If unset, files in the data folder, on one machine.",
    )
    min_free_mb: int = Field(
        default=200, ge=0, description="Objects are refused while the data folder's disk has less room."
    )
    workers: int = Field(default=2, ge=1, description="How many studies each worker part scores at once.")
    lease_s: float = Field(
        default=15, gt=0, description="How long after a worker's last sign of life its study goes to another."
    )
    job_timeout_s: float = Field(default=600, gt=0, description="How long one try at one study may take.")
    max_attempts: int = Field(
        default=5, ge=1, description="After how many failed tries in a row a study is set aside."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="The least severe events that are logged."
    )

    @property
    def training_cache(self) -> Path:
        return self.data_dir / "cache" / "training"
