"""The functions on a saved model. Pass `spark` for a path such as hdfs:// or s3a://."""

from typing import Any

from nbspark.api.call import Call, PathName, Session
from nbspark.api.model import Model
from nbspark.options.base import Option
from nbspark.spark.failures import explained
from nbspark.workflows import stored


@explained()
def load(model: PathName, version: int | None = None, spark: Session = None) -> Model:
    """Open a model's folder, or an exported file."""
    return Model.of(*stored.load(Call(locals()).locate(model), version))


@explained()
def inspect(model: PathName, version: int | None = None, spark: Session = None) -> dict[str, Any]:
    """A model's summary, with its versions, its batches and each class's most telling terms."""
    return stored.inspect(Call(locals()).locate(model), version)


@explained()
def export(
    model: PathName | Model,
    output: PathName,
    version: int | None = None,
    overwrite: bool = False,
    spark: Session = None,
) -> dict[str, Any]:
    """Write one file that scores like the model, without the counts that updates need."""
    call = Call(locals())
    loaded = model if isinstance(model, Model) else load(model, version, call.engine)
    return stored.export(loaded, call.locate(output, "the file to write"), overwrite, loaded.stored)


@explained()
def prune(model: PathName, keep: int, spark: Session = None) -> dict[str, Any]:
    """Keep the newest `keep` versions, and delete the others and whatever dead runs left."""
    return stored.prune(Call(locals()).folder(model), Option(int, "", minimum=1).checked("keep", keep))
