"""Writes nbspark/text/characters.npz. Run it under Python 3.10, whose Unicode version (13.0) is the one we keep to.

Unicode never changes the normal form of a character once it is assigned, so every later Python normalizes these
characters alike. Stored models depend on these sets: a new edition of the token rules may add one, but none may change.
The `regex` package supplies the properties that `unicodedata` lacks.
"""

import sys
import unicodedata
from pathlib import Path

import numpy as np
import regex

CJK_NAMES = ("CJK ", "HIRAGANA", "KATAKANA", "HANGUL", "HENTAIGANA", "HANGZHOU", "HALFWIDTH KATAKANA",
             "HALFWIDTH HANGUL", "IDEOGRAPHIC ITERATION", "IDEOGRAPHIC NUMBER ZERO", "VERTICAL IDEOGRAPHIC ITERATION",
             "OLD CHINESE", "VIETNAMESE ALTERNATE READING")  # fmt: skip
UNSPACED = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tai_Le}\p{New_Tai_Lue}\p{Tai_Tham}\p{Tai_Viet}]"
POINTED = r"[\p{Block=Hebrew}\p{Block=Arabic}\p{Block=Syriac}\p{Block=Arabic_Extended_A}]"
TATWEEL = "\u0640"
# Whole blocks, with their unassigned places, so that emoji newer than Unicode 13 count too.
EMOJI = r"[\p{Extended_Pictographic}\u2600-\u2767\U0001F300-\U0001F64F\U0001F900-\U0001F9FF\U0001FA70-\U0001FAFF]"
TARGET = Path(__file__).parents[1] / "nbspark/text/characters.npz"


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
    categories = np.array([unicodedata.category(c)[0] for c in characters])

    def matching(pattern: str) -> np.ndarray:
        return np.array([found is not None for found in map(regex.compile(pattern).match, characters)])

    flags = {
        "assigned": [unicodedata.category(c) != "Cn" for c in characters],
        "rough": rough,
        "word": [unicodedata.category(c)[0] in "LMN" for c in characters],
        "cjk": [name.startswith(CJK_NAMES) for name in names],
        "space": [c.isspace() for c in characters],
        "selector": ["VARIATION SELECTOR" in name for name in names],
        "invisible": matching(r"\p{Default_Ignorable_Code_Point}"),
        "pointing": matching(POINTED) & (categories == "M") | matching(TATWEEL),
        "unspaced": matching(UNSPACED) & (categories == "L"),
        "unspaced_mark": matching(UNSPACED) & (categories == "M"),
        "emoji": matching(EMOJI) & ~np.isin(categories, list("LMN")),
        "flag_half": matching(r"\p{Regional_Indicator}"),
        "skin_tone": matching(r"\p{Emoji_Modifier}"),
    }
    mappings = {
        "normal": [(code, ord(form)) for code, form in enumerate(normal) if not rough[code] and form != chr(code)],
        "lower": [(code, ord(c.lower()[0])) for code, c in enumerate(characters) if c.lower() != c],
    }
    arrays = {name: np.packbits(values) for name, values in flags.items()}
    arrays |= {name: np.array(pairs, np.uint32) for name, pairs in mappings.items()}
    np.savez_compressed(TARGET, **arrays)  # type: ignore[arg-type]


if __name__ == "__main__":
    main()
