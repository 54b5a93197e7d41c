"""The probability of malignancy from B-mode ultrasound. docs/models/bmode_malignancy.md is its card."""

from thyrad_plugins.bmode_malignancy.plugin import BmodeMalignancy

__all__ = ["BmodeMalignancy"]
