"""Text as the peers need it."""

import re
from collections.abc import Iterable
from pathlib import Path

import pyarrow.parquet as pq

HAN = re.compile(r"[\u4e00-\u9fff]")
PUNCTUATION = re.compile(r"[^\w\s]")


def is_chinese(texts: list[str]) -> bool:
    first = texts[:100]
    return sum(bool(HAN.search(text)) for text in first) > len(first) / 2


def segmented(texts: list[str]) -> list[str]:
    """Chinese texts with spaces between their words. Other texts stay as they are."""
    if not is_chinese(texts):
        return texts
    import rjieba

    return [" ".join(rjieba.cut(text)) for text in texts]


def one_line(text: str) -> str:
    """The least that fastText needs, and so its fastest input."""
    return text.lower().replace("\n", " ")


def write_lines(sources: Iterable[Path], target: Path, careful: bool = False) -> Path:
    """fastText's own format. `careful` also segments Chinese and sets punctuation apart, for its best accuracy."""
    with target.open("w", encoding="utf-8", newline="\n") as file:
        for source in sources:
            table = pq.read_table(source)
            texts = table["text"].to_pylist()
            if careful:
                texts = [PUNCTUATION.sub(r" \g<0> ", text) for text in segmented(texts)]
            for label, text in zip(table["label"].to_pylist(), texts, strict=True):
                names = (str(name).replace(" ", "_") for name in (label if isinstance(label, list) else [label]))
                file.write("".join(f"__label__{name} " for name in names) + one_line(text) + "\n")
    return target
