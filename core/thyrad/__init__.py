"""Thyroid nodules, the plugins that score them, and the action that follows."""

__version__ = "0.1.0"
