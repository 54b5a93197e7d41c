"""Every setting, from one TOML file and the environment. The environment wins."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from thyrad.errors import InputError
from thyrad_service.settings.dicom import DicomSettings
from thyrad_service.settings.labs import LabSettings
from thyrad_service.settings.retention import RetentionSettings
from thyrad_service.settings.running import RunningSettings
from thyrad_service.settings.scoring import ScoringSettings
from thyrad_service.settings.web import WebSettings

CONFIG_VARIABLE = "THYRAD_CONFIG"


class Settings(
    BaseSettings, RetentionSettings, LabSettings, WebSettings, ScoringSettings, DicomSettings, RunningSettings
):
    model_config = SettingsConfigDict(
        env_prefix="THYRAD_", env_nested_delimiter="__", env_ignore_empty=True, hide_input_in_errors=True
    )


class _SettingsUnderEnvironment(Settings):
    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_settings(path: Path | None = None) -> Settings:
    """Read `path`, or else the file that THYRAD_CONFIG names, if any."""
    source = path or os.environ.get(CONFIG_VARIABLE)
    try:
        return _SettingsUnderEnvironment(**(_read(Path(source)) if source else {}))
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc'])) or 'settings'}: "
            + ("no such setting" if fault["type"] == "extra_forbidden" else fault["msg"])
            for fault in error.errors()
        )
        raise InputError("; ".join(faults).replace("Value error, ", "")) from None
    except SettingsError as error:
        raise InputError(f"{error}; in the environment, lists and tables are written as JSON") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the settings in {path}: {error}") from None
