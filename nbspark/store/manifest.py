"""The commit record: one JSON file that says what a version of a model consists of."""

import json
import zlib
from dataclasses import asdict, dataclass, field
from typing import Any

from nbspark.errors import ModelError
from nbspark.model.metadata import ModelMetadata, refuse_newer


@dataclass(frozen=True)
class Table:
    """Stored counts. They keep the input's own spellings of the labels, and `renames` gives the classes of those."""

    path: str  # within the model folder
    size: int
    shards: int
    tokens: int
    renames: dict[str, str]


@dataclass(frozen=True)
class Batch:
    id: str
    fingerprint: str
    documents: dict[str, int]
    table: Table


@dataclass(frozen=True)
class Weights:
    path: str
    size: int
    terms: int


@dataclass(frozen=True)
class Manifest:
    operation: str
    metadata: ModelMetadata
    counts: Table  # the sum of the batches
    batches: list[Batch]
    forgotten: list[str] = field(default_factory=list)  # so that a retried --forget succeeds
    weights: Weights | None = None  # None where the model was too large, and only its counts were kept
    version: int = 0
    parent: int = 0
    created: str = ""

    def sizes(self) -> dict[str, int]:
        """Every file or table that the version needs, with its bytes."""
        parts = [self.counts, *(batch.table for batch in self.batches), self.weights]
        return {part.path: part.size for part in parts if part}

    def details(self) -> dict[str, Any]:
        batches = [
            {"id": b.id, "documents": sum(b.documents.values()), "fingerprint": b.fingerprint} for b in self.batches
        ]
        return {"version": self.version, "batches": batches}

    def to_bytes(self) -> bytes:
        stored = self.metadata.to_json() | {name: value for name, value in asdict(self).items() if name != "metadata"}
        return json.dumps(stored | {"crc32": _checksum(stored)}, indent=1, ensure_ascii=False).encode()

    @classmethod
    def from_bytes(cls, content: bytes, where: object) -> "Manifest":
        try:
            stored = json.loads(content)
            refuse_newer(stored, where)
            intact = stored.pop("crc32") == _checksum(stored)
        except ModelError:
            raise
        except (KeyError, TypeError, ValueError):
            intact = False
        if not intact:
            raise ModelError(f"{where} is damaged. Restore it, or go back with: nbspark refit --version N")
        return cls(
            metadata=ModelMetadata.from_json(stored),
            counts=Table(**stored["counts"]),
            batches=[Batch(**batch | {"table": Table(**batch["table"])}) for batch in stored["batches"]],
            weights=stored["weights"] and Weights(**stored["weights"]),
            **{name: stored[name] for name in ("operation", "forgotten", "version", "parent", "created")},
        )


def _checksum(stored: dict[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(stored, sort_keys=True).encode()):08x}"
