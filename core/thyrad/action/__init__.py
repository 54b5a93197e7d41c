"""One action for each nodule. docs/action.md has the decision table, with the same rule numbers."""

from thyrad.action.evidence import Evidence
from thyrad.action.rules import decide, highlighted

__all__ = ["Evidence", "decide", "highlighted"]
