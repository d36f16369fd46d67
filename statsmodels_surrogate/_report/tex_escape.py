"""Any text as LaTeX that pdflatex compiles without font or symbol packages."""

import re
import unicodedata
from functools import cache

from .layout import JOINT

_MATH = {
    "<": "<", ">": ">", "|": "|", "~": r"\sim", "\\": r"\backslash", "{": r"\{", "}": r"\}",
    "≥": r"\geq", "≤": r"\leq", "≠": r"\neq", "≈": r"\approx", "±": r"\pm", "∞": r"\infty",
    "→": r"\to", "·": r"\cdot", "°": r"^\circ", "²": "^2", "³": "^3", "µ": r"\mu",
    "\N{MULTIPLICATION SIGN}": r"\times", "\N{MINUS SIGN}": "-",
}  # fmt: skip
_TEXT = {
    **{char: "\\" + char for char in "$&%#_"},
    **{char: f"${command}$" for char, command in _MATH.items()},
    # At the start of a row, a bare [ or * would be read as part of the row break before it.
    "[": "{[}", "*": "{*}",
    "^": r"\^{}", "`": r"\`{}", '"': r"\texttt{\char34}",
    "ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ø": r"\o{}",
    "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "…": r"\dots{}", "“": "{``}", "”": "{''}",
    "\N{LEFT SINGLE QUOTATION MARK}": "{`}", "\N{RIGHT SINGLE QUOTATION MARK}": "{'}",
    "\N{EN DASH}": "{--}", "\N{EM DASH}": "{---}",
}  # fmt: skip
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u",
    "\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c",
}  # fmt: skip
_GREEK = re.compile(
    "GREEK (?:SMALL LETTER (?!OMICRON)([A-Z]+)"
    "|CAPITAL LETTER (GAMMA|DELTA|THETA|LAMDA|XI|PI|SIGMA|UPSILON|PHI|PSI|OMEGA))"
)
# The last two would otherwise join into a dash or a closing quote.
_SPECIAL = re.compile(r"""[^ -~]|[<>|\\{}$&%#_\[*^~`"]|-(?=-)|'(?=')""")


def escape(text: str, room: int | None = None) -> str:
    """Escape text, and let words that could overflow `room` characters break."""
    text = unicodedata.normalize("NFC", text)
    if room is None:
        return _SPECIAL.sub(lambda match: _character(match[0]), text)
    return " ".join(
        # Capitals are up to twice as wide as the digits by which room is measured.
        escape(word) if word.isascii() and 2 * len(word) <= room else _breakable(word)
        for word in text.split(" ")
    )


def _breakable(word: str) -> str:
    parts = JOINT.split(word)
    # The penalty makes a break between letters the last resort.
    return r"\allowbreak{}".join(
        r"\penalty900{}".join(map(escape, re.findall(r"[ -~]{1,6}|.", part)))
        if len(part) + sum(map(str.isupper, part)) > 13 or not part.isascii()
        else escape(part)
        for part in parts
    )


@cache
def _character(char: str) -> str:
    if char in _TEXT:
        return _TEXT[char]
    if char in "-'":
        return char + r"\kern0pt{}"
    if greek := _GREEK.fullmatch(unicodedata.name(char, "")):
        name = greek[1].lower() if greek[1] else greek[2].title()
        return "$\\" + name.replace("amda", "ambda") + "$"
    base, *marks = list(unicodedata.normalize("NFD", char))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    # pdflatex has no glyph for it; the code point at least keeps names distinct.
    return f"{{[}}U+{ord(char):04X}]"
