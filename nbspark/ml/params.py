"""pyspark.ml Params, derived from the options."""

from typing import Any, TypeVar

from pyspark.ml.param import Param, Params
from pyspark.ml.param.shared import HasLabelCol, HasPredictionCol, HasProbabilityCol, HasRawPredictionCol

from nbspark.options.base import refuse_unknown
from nbspark.options.inputs import ColumnSettings
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import LimitSettings

Self = TypeVar("Self", bound="ClassifierParams")
_OPTIONS = {
    name: declared
    for group in (ColumnSettings, TokenSettings, ModelSettings, LimitSettings)
    for name, (declared, _) in group.declared().items()
}


class ClassifierParams(HasLabelCol, HasPredictionCol, HasProbabilityCol, HasRawPredictionCol):
    def __init__(self) -> None:
        super().__init__()
        self._setDefault(textCol="text")

    def setParams(self: Self, **params: Any) -> Self:
        refuse_unknown(params, also=[param.name for param in self.params])
        return self._set(**params)

    def options(self) -> dict[str, Any]:
        """The Params that are set, as keywords of `nbspark.train`."""
        return {name: self.getOrDefault(_camel(name)) for name in _OPTIONS if self.isSet(_camel(name))}


def _camel(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(word.title() for word in others)


def _declare(name: str, help: str) -> None:
    if not hasattr(ClassifierParams, name):
        setattr(ClassifierParams, name, Param(Params._dummy(), name, help))
    capital = name[0].upper() + name[1:]
    setattr(ClassifierParams, f"set{capital}", lambda self, value: self._set(**{name: value}))
    setattr(ClassifierParams, f"get{capital}", lambda self: self.getOrDefault(name) if self.isDefined(name) else None)


for _name, _option in _OPTIONS.items():
    _declare(_camel(_name), _option.help)
for _name in ("predictionCol", "probabilityCol", "rawPredictionCol"):
    _declare(_name, "")
