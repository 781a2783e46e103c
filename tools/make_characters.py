"""Writes characters.npz. Run it as a script under Python 3.10, whose Unicode version (13.0) is the one we keep to.

Unicode never changes the normal form of a character once it is assigned, so every later Python normalizes these
characters alike. Stored models depend on this table: it must not change.
"""

import sys
import unicodedata
from pathlib import Path

import numpy as np

CJK_NAMES = ("CJK ", "HIRAGANA", "KATAKANA", "HANGUL", "HENTAIGANA", "HANGZHOU", "HALFWIDTH KATAKANA",
             "HALFWIDTH HANGUL", "IDEOGRAPHIC ITERATION", "IDEOGRAPHIC NUMBER ZERO", "VERTICAL IDEOGRAPHIC ITERATION",
             "OLD CHINESE", "VIETNAMESE ALTERNATE READING")  # fmt: skip


def joining_characters(characters: list[str]) -> set[str]:
    """Those that may compose with, or swap places with, the character before them."""
    decomposed = {c: unicodedata.normalize("NFD", c) for c in characters}
    composed = (parts for c, parts in decomposed.items() if unicodedata.normalize("NFC", parts) == c)
    joining = {c for parts in composed for c in parts[1:]} | {c for c in characters if unicodedata.combining(c)}
    return {c for c in characters if unicodedata.normalize("NFKD", c)[0] in joining}


def main() -> None:
    assert unicodedata.unidata_version == "13.0.0", "run this under Python 3.10"
    characters = [chr(code) for code in range(sys.maxunicode + 1)]
    names = [unicodedata.name(c, "") for c in characters]
    normal = [unicodedata.normalize("NFKC", c) for c in characters]
    joining = joining_characters(characters)
    rough = [c in joining or len(form) != 1 for c, form in zip(characters, normal, strict=True)]
    flags = {
        "assigned": [unicodedata.category(c) != "Cn" for c in characters],
        "rough": rough,
        "word": [unicodedata.category(c)[0] in "LMN" for c in characters],
        "cjk": [name.startswith(CJK_NAMES) for name in names],
        "space": [c.isspace() for c in characters],
        "selector": ["VARIATION SELECTOR" in name for name in names],
    }
    mappings = {
        "normal": [(code, ord(form)) for code, form in enumerate(normal) if not rough[code] and form != chr(code)],
        "lower": [(code, ord(c.lower()[0])) for code, c in enumerate(characters) if c.lower() != c],
    }
    arrays = {name: np.packbits(values) for name, values in flags.items()}
    arrays |= {name: np.array(pairs, np.uint32) for name, pairs in mappings.items()}
    np.savez_compressed(Path(__file__).parent.parent / "nbspark/text/characters.npz", **arrays)  # type: ignore[arg-type]


if __name__ == "__main__":
    main()
