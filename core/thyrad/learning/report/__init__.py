"""The validation report: one HTML page that needs nothing else, and names no patient."""

from thyrad.learning.report.front import cautions, page, summary
from thyrad.learning.report.validation import Validation

__all__ = ["Validation", "cautions", "page", "summary"]
