"""pyspark.ml Params, derived from the options."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

from pyspark.ml.param import Param, Params
from pyspark.ml.param.shared import HasLabelCol, HasOutputCol, HasPredictionCol, HasProbabilityCol, HasRawPredictionCol

from nbspark.options.base import Options, refuse_unknown
from nbspark.options.inputs import ColumnSettings
from nbspark.options.model import ModelSettings
from nbspark.options.tokens import TokenSettings
from nbspark.options.versions import LimitSettings


class OptionParams(HasLabelCol):
    """A stage with a Param for each of some options, named in camelCase."""

    _option_names: ClassVar[tuple[str, ...]]

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(textCol="text")

    def setParams(self, **params: Any) -> Self:
        refuse_unknown(params, also=[param.name for param in self.params])
        return self._set(**params)

    def options(self) -> dict[str, Any]:
        """The Params that are set, as keywords of `nbspark.train`."""
        return {name: self.getOrDefault(_camel(name)) for name in self._option_names if self.isSet(_camel(name))}


def _with_params[Stage: OptionParams](
    helps: Mapping[str, str], *inherited: str
) -> Callable[[type[Stage]], type[Stage]]:
    """Give a class a Param for each option, and a getter and a setter for those and for the `inherited` Params."""

    def declare(stage: type[Stage]) -> type[Stage]:
        stage._option_names = tuple(helps)
        for name, help in helps.items():
            if not hasattr(stage, _camel(name)):
                setattr(stage, _camel(name), Param(Params._dummy(), _camel(name), help))
        for name in (*map(_camel, helps), *inherited):
            _add_accessors(stage, name)
        return stage

    return declare


def _add_accessors(stage: type, name: str) -> None:
    capital = name[0].upper() + name[1:]
    setattr(stage, f"set{capital}", lambda self, value: self._set(**{name: value}))
    setattr(stage, f"get{capital}", lambda self: self.getOrDefault(name) if self.isDefined(name) else None)


def _helps(*groups: type[Options]) -> dict[str, str]:
    return {name: declared.help for group in groups for name, (declared, _) in group.declared().items()}


def _camel(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(word.title() for word in others)


_READING = _helps(ColumnSettings, TokenSettings, LimitSettings)
_VECTORIZING = {
    "select": "The statistic that chooses the terms: chi2, mi, or none for all of them.",
    "top": "How many terms to keep.",
    "min_docs": "Keep only terms found in this many documents.",
    "binary": "Give 1 for a term that occurs, instead of its count.",
}


@_with_params(_READING | _helps(ModelSettings), "predictionCol", "probabilityCol", "rawPredictionCol")
class ClassifierParams(OptionParams, HasPredictionCol, HasProbabilityCol, HasRawPredictionCol):
    pass


@_with_params(_READING | _VECTORIZING, "outputCol")
class VectorizerParams(OptionParams, HasOutputCol):
    def __init__(self) -> None:
        super().__init__()
        self._setDefault(select="chi2", top=10_000, binary=False, outputCol="features")
