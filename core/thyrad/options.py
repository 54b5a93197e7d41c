"""The choices that a site makes about scoring."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Engine = Literal["thyrad", "pyradiomics"]

REFERENCE_PREVALENCE = 0.10  # 352 of 3,422 biopsied nodules (Middleton 2017, AJR 208:1324)


@dataclass(frozen=True)
class Options:
    prevalence: float = REFERENCE_PREVALENCE
    engine: Engine = "thyrad"
    providers: Mapping[str, str] = field(default_factory=dict)  # by role, the plugin to prefer
    plugin_options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by plugin
    lab_valid_days: int = 31  # either side of the study's date
    tsh_low_miu_l: float = 0.4  # for a TSH that came without its reference range
