"""One vocabulary of facts about nodules and patients, shared by every plugin."""

from thyrad.facts.fields import FIELDS, Field
from thyrad.facts.labs import ANALYTES, Lab
from thyrad.facts.record import Fact, Facts, Source, Value

__all__ = ["ANALYTES", "FIELDS", "Fact", "Facts", "Field", "Lab", "Source", "Value"]
