"""Catalog tables as outputs. Rows are written under a second name, and take the real one when complete."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from nbspark.errors import InputError
from nbspark.files.locations import canonical
from nbspark.files.swapping import swap
from nbspark.outputs.rows import Rows, Totals
from nbspark.spark.failures import gist
from nbspark.spark.saving import save

_NAME = re.compile(r"((\w+|`[^`]+`)\.){0,3}(\w+|`\w+`)")


@dataclass(frozen=True)
class Table:
    spark: SparkSession
    name: str
    overwrite: bool = False
    own_columns: StructType | None = None  # the input's, if it is a DataFrame
    takes_records = False

    def check(self, input_table: str | None, read_uris: Sequence[str]) -> None:
        """Refuse a name that is not safe to write."""
        name = self.name
        if not _NAME.fullmatch(name):
            raise InputError(
                f"--output-table {name!r} is not a table's name. Use letters, digits and _, as in db.scores."
            )
        database = name.rpartition(".")[0]
        if database and not self.spark.catalog.databaseExists(database):
            raise InputError(f"The database of --output-table {name} does not exist. Create it first.")
        if (identity := self.identity()) is None:
            return
        if self.spark.catalog.getTable(name).tableType in ("VIEW", "TEMPORARY"):
            raise InputError(f"--output-table {name} is a view. Choose another name.")
        is_input = input_table is not None and Table(self.spark, input_table).identity() == identity
        files = set(scanned_files(self.spark.table(name)))
        if is_input or not files.isdisjoint(map(canonical, read_uris)):
            raise InputError(f"--output-table {name} is the table that this run reads. Choose another name.")
        if not self.overwrite:
            raise InputError(f"The table {name} already exists. Set --overwrite to replace it.")

    def write(self, rows: Rows) -> Totals:
        """Even a new table is staged, because a failed write can leave a folder that bars its name from reuse."""
        staged = self._sibling()
        try:
            totals = save(rows.dataset, staged._create, self.own_columns)
            if self.overwrite and self.exists():
                swap(staged, self, aside=self._sibling())
            else:
                self._create(self.spark.table(staged.name))  # a copy, since some catalogs cannot rename a table
            return totals
        finally:
            staged.delete()

    def exists(self) -> bool:
        return self.spark.catalog.tableExists(self.name)

    def rename(self, target: Table) -> None:
        """The new name has no catalog in it, since not every catalog accepts one there."""
        try:
            self.spark.sql(f"ALTER TABLE {self.name} RENAME TO {'.'.join(target.name.split('.')[-2:])}")
        except AnalysisException as error:
            raise InputError(
                f"Cannot rename the table {self.name}: {gist(error)} Give --output-table a name that is not in use."
            ) from None

    def delete(self) -> None:
        self.spark.sql(f"DROP TABLE IF EXISTS {self.name}")

    def _create(self, frame: DataFrame) -> None:
        try:
            frame.write.saveAsTable(self.name)
        except AnalysisException as error:
            raise InputError(f"Cannot write the table {self.name}: {gist(error)}") from None

    def identity(self) -> tuple[str, ...] | None:
        """The full name, which is the same however the table was spelled."""
        try:
            table = self.spark.catalog.getTable(self.name)
        except AnalysisException, ParseException:
            return None
        return tuple(part.lower() for part in (table.catalog or "", *(table.namespace or ()), table.name))

    def _sibling(self) -> Table:
        database, dot, _ = self.name.rpartition(".")
        return Table(self.spark, f"{database}{dot}nbspark_staged_{uuid.uuid4().hex}")


def scanned_files(frame: DataFrame) -> list[str]:
    """Only the plan knows where the files of a table or a view lie."""
    return [canonical(unquote(uri)) for uri in frame.inputFiles()]
