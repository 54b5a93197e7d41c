"""The contract between thyrad and a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from thyrad.facts import Facts
from thyrad.options import Options
from thyrad.results import Result
from thyrad.roles import Role
from thyrad.study import Nodule
from thyrad.views import View, ViewKind

if TYPE_CHECKING:
    from thyrad.learning import Recipe
    from thyrad.models import ModelFile

CONTRACT = 1

R = TypeVar("R", bound=Role)


class CannotScore(Exception):
    """Raised anywhere inside a plugin to give a reason instead of a result."""

    def __init__(self, reason: str, *needs: str) -> None:
        super().__init__(reason)
        self.needs = needs


@dataclass(frozen=True)
class Case:
    """One nodule, as a plugin sees it."""

    nodule: Nodule
    options: Options = field(default_factory=Options)
    model: "ModelFile | None" = None  # this plugin's active model, if it may score this study
    roles: Mapping[type[Role], Role] = field(default_factory=dict)
    _radiomics: dict[tuple[str, str], dict[str, float]] = field(default_factory=dict, repr=False)

    @property
    def facts(self) -> Facts:
        return self.nodule.facts

    def role(self, kind: type[R]) -> R | None:
        """What the site's provider of a role said of this nodule."""
        return next((value for value in self.roles.values() if isinstance(value, kind)), None)

    def radiomics(self, view: View, params: Mapping[str, Any]) -> dict[str, float]:
        """The features of a PyRadiomics parameter file on a view, computed once for all plugins."""
        from thyrad.features import extract_arrays

        key = (view.key, repr(params))
        if key not in self._radiomics:
            self._radiomics[key] = extract_arrays(
                view.pixels, view.mask, view.spacing_mm, params, engine=self.options.engine
            )
        return self._radiomics[key]


class Plugin(ABC):
    """A model. Subclass it, and register the class under the entry-point group `thyrad.plugins`."""

    contract: ClassVar[int] = CONTRACT
    name: ClassVar[str]
    title: ClassVar[str]
    version: ClassVar[str]

    # `score` is called only for a nodule that has all of these.
    views: ClassVar[tuple[ViewKind, ...]] = ()
    facts: ClassVar[tuple[str, ...]] = ()

    provides: ClassVar[tuple[type[Role], ...]] = ()
    consumes: ClassVar[tuple[type[Role], ...]] = ()
    precedence: ClassVar[int] = 100  # the lower is shown first, and is the default provider of a role

    shipped_model: ClassVar[Path | None] = None  # active until the site activates another
    inputs_version: ClassVar[int] = 1  # raise it when `inputs` changes, to retire older model files

    @abstractmethod
    def score(self, case: Case) -> Result: ...

    def inputs(self, case: Case) -> dict[str, float]:
        """The numbers that a trained model sees, in training and in service alike.

        With `case.model` set, only those that the model uses need be computed.
        """
        return {}

    def recipe(self) -> "Recipe | None":
        """How a site trains this plugin. Import the training libraries here, not at the module's top."""
        return None

    def check(self, model: "ModelFile") -> None:  # noqa: B027 (optional)
        """Raise ModelError for a model file with which this plugin could not score."""

    def warm(self) -> None:  # noqa: B027 (optional)
        """Load or compile whatever would slow the first study."""
