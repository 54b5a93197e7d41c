"""Settings that change what a report says."""

from typing import Any

from pydantic import BaseModel, Field

from thyrad.options import Engine, Options


class ScoringSettings(BaseModel):
    prevalence: float = Field(
        default=Options.prevalence,
        gt=0,
        lt=1,
        description="The share of this site's nodules that are malignant.",
    )
    engine: Engine = Field(default=Options.engine, description="The feature engine.")
    providers: dict[str, str] = Field(default={}, description="By role, the plugin to prefer.")
    plugin_options: dict[str, dict[str, Any]] = Field(default={}, description="By plugin, its own options.")
    disabled_plugins: list[str] = Field(default=[], description="Plugins that are not run.")
    lab_valid_days: int = Field(
        default=Options.lab_valid_days, ge=0, description="How far from the study's date a lab value counts."
    )
    tsh_low_miu_l: float = Field(
        default=Options.tsh_low_miu_l,
        gt=0,
        description="The lower limit for a TSH that has no reference range.",
    )

    @property
    def options(self) -> Options:
        return Options(
            prevalence=self.prevalence,
            engine=self.engine,
            providers=self.providers,
            plugin_options=self.plugin_options,
            lab_valid_days=self.lab_valid_days,
            tsh_low_miu_l=self.tsh_low_miu_l,
        )
