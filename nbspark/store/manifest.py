"""The manifest: one JSON file that says what a version of a model consists of. The version exists once it does."""

import json
import zlib
from dataclasses import asdict, dataclass, field
from typing import Any

from nbspark.errors import ModelError
from nbspark.labels.classes import Classes
from nbspark.labels.resolving import LabelCounts
from nbspark.labels.spelling import LabelType
from nbspark.model.metadata import ModelMetadata, refuse_newer


@dataclass(frozen=True)
class Table:
    """A folder of stored counts."""

    path: str  # within the model's folder
    size: int
    shards: int
    tokens: int
    # Format 1 merged spellings table by table. Each key stands for its value wherever the table is read.
    renames: dict[str, str] = field(default_factory=dict)
    weight_unit: int = 1


@dataclass(frozen=True)
class Batch:
    """The documents that one run added. Their own counts are kept, so that they can be forgotten."""

    id: str
    fingerprint: str
    labels: LabelCounts
    table: Table
    added: str = ""  # when, in ISO form; format 1 does not say

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "fingerprint": self.fingerprint,
            "added": self.added,
            "label_type": self.labels.label_type.kind,
            "label_matching": self.labels.label_type.matching,
            "documents": self.labels.documents,
            "weights": self.labels.weights,
            "table": asdict(self.table),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], classes: Classes) -> Batch:
        """In format 1 a batch's labels are of the model's own type."""
        label_type = LabelType(stored.get("label_type", classes.kind), stored.get("label_matching", classes.matching))
        labels = LabelCounts(label_type, stored["documents"], stored.get("weights"))
        return cls(stored["id"], stored["fingerprint"], labels, Table(**stored["table"]), stored.get("added", ""))


@dataclass(frozen=True)
class Weights:
    """The file that scoring needs."""

    path: str
    size: int
    terms: int


@dataclass(frozen=True)
class Manifest:
    operation: str
    metadata: ModelMetadata
    counts: Table  # the sum of the batches
    batches: list[Batch]  # oldest first
    forgotten: list[str] = field(default_factory=list)  # so that a retried --forget succeeds
    weights: Weights | None = None  # None where the model was too large, and only its counts were kept
    version: int = 0
    created: str = ""

    def sizes(self) -> dict[str, int]:
        """Every file or table that the version needs, with its bytes."""
        parts = [self.counts, *(batch.table for batch in self.batches), self.weights]
        return {part.path: part.size for part in parts if part}

    def summary(self) -> dict[str, Any]:
        batches = [
            {"id": batch.id, "documents": batch.labels.total_documents, "fingerprint": batch.fingerprint}
            for batch in self.batches
        ]
        return {"version": self.version, "batches": batches}

    def to_bytes(self) -> bytes:
        stored = self.metadata.to_json() | {
            "operation": self.operation,
            "version": self.version,
            "created": self.created,
            "counts": asdict(self.counts),
            "weights": self.weights and asdict(self.weights),
            "batches": [batch.to_json() for batch in self.batches],
            "forgotten": self.forgotten,
        }
        return json.dumps(stored | {"crc32": _checksum(stored)}, indent=1, ensure_ascii=False).encode()

    @classmethod
    def from_bytes(cls, content: bytes, where: object) -> Manifest:
        try:
            stored = json.loads(content)
            refuse_newer(stored, where)
            is_intact = stored.pop("crc32") == _checksum(stored)
        except ModelError:
            raise
        except KeyError, TypeError, ValueError:
            is_intact = False
        if not is_intact:
            raise ModelError(f"{where} is damaged. Restore it, or go back with: nbspark refit --version N")
        metadata = ModelMetadata.from_json(stored)
        return cls(
            metadata=metadata,
            counts=Table(**stored["counts"]),
            batches=[Batch.from_json(batch, metadata.classes) for batch in stored["batches"]],
            weights=stored["weights"] and Weights(**stored["weights"]),
            **{name: stored[name] for name in ("operation", "forgotten", "version", "created")},
        )


def _checksum(stored: dict[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(stored, sort_keys=True).encode()):08x}"
