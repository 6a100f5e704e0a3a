"""The classes of words. Each class is one character, so that a book becomes a short string."""

import re
from collections.abc import Mapping
from functools import cache

from nicknames import name_triplets

# N a capitalised word    G a known given name    I an initial       T a title
# J Jr. or Sr.            p van, de, ap           L County, City     _ a name left blank
# M a month               Y a year                9 a number         Z a damaged year
# X other digits          R a Roman numeral       o first, 2nd       ^ a generation number
# q about, before         i in, at                f of               & and
# r or                    u a filler word         w any other word   D a ditto mark
# Punctuation stands for itself, and # for any other mark.
# Each other word that an example spells out has a character of its own.

ORDINALS = {
    word: number
    for number, words in enumerate(
        ["first firstly 1st", "second secondly 2nd 2d", "third thirdly 3rd 3d", "fourth 4th"], 1
    )
    for word in words.split()
}
MONTHS = "january february march april may june july august september october november december"
MONTH_WORDS = {month[:length] for month in MONTHS.split() for length in (3, 9)} | {"sept", "febr"}

PLACE_PREFIXES = {"new", "north", "south", "east", "west", "rhode", "fort", "mount"}

_WORDS = {
    "T": "mr mrs miss dr rev hon col capt captain gen lieut lt maj sgt dea deacon judge prof sir",
    "J": "jr sr junr senr esq",
    "L": "county co township twp city cemetery " + " ".join(PLACE_PREFIXES),
    "o": " ".join(ORDINALS),
    "q": "about abt circa ca c say before bef after aft between bet",
    "i": "in at on near",
    "f": "of",
    "&": "and &",
    "r": "or",
    "u": "was were is are who a an the probably prob also there then eldest youngest only late",
    "w": "this that these those it as for from with when while but all both no not see we one",
}
CLASS_OF_WORD = {word: code for code, words in _WORDS.items() for word in words.split()}
_PARTICLES = {"van", "von", "de", "der", "den", "du", "la", "le", "ter", "ap", "di", "da"}
SURNAME_PREFIXES = _PARTICLES | {"st", "mc", "mac", "vander", "ten"}
_SHORTENED = "wm chas thos jas jno jos geo saml benj robt richd edw ed eliz st mt ft co abt ca bef"
ABBREVIATIONS = (MONTH_WORDS - {*MONTHS.split()}) | {
    *f"{_SHORTENED} aft bet prob no jr sr {_WORDS['T']}".split()
}

_NUMBER_CLASSES = re.compile(
    r"(?P<Y>(?:1\d|20)\d\d(?:[-/]\d{1,4})?)|(?P<number>\d{1,3}(?:st|nd|rd|th|d)?|\d{4})"
    r"|(?P<Z>(?=(?:\D?\d){2})\w{4,5}|\d+[-./]\d+[-./]\d+)"
)


@cache
def given_names() -> frozenset[str]:
    return frozenset(name for each in name_triplets() for name in (each.name1, each.name2))


def classify(word: str, keywords: Mapping[str, str]) -> str:
    """The class of a word or mark, out of context."""
    lower = word.lower()
    if len(word) == 1 and word.isupper():
        return "I"
    if code := keywords.get(lower) or CLASS_OF_WORD.get(lower):
        return code
    if lower in MONTH_WORDS:
        return "M"
    if re.fullmatch(r"(?=.*[ivx])[ivxl1]{1,5}|[IVX]{2,5}", word):
        return "R"
    if word[0] in "^⁰¹²³⁴⁵⁶⁷⁸⁹":
        return "^"
    if any(map(str.isdigit, word)):
        found = _NUMBER_CLASSES.fullmatch(word)
        return (found.lastgroup or "X").replace("number", "9") if found else "X"
    if word[0].isupper():
        return "G" if lower in given_names() else "N"
    if word[0].isalpha():
        return "p" if word in _PARTICLES else "w"
    if len(word) > 1 or word in "—…":
        return "D" if word == ",," else "_"
    return word if word in ",.;:()[]+?" else '"' if word in '"“”〃' else "#"
