"""Personal names: their parts, their order and their familiar forms."""

from functools import cache

import polars as pl
from nicknames import name_triplets

from erstwhile.records.text import apply, clean, tidy

_TITLES = (
    "MR|MRS|MS|MISS|MX|DR|REV|HON|SIR|DAME|LADY|LORD|PROF|CAPT|COL|GEN|LT|SGT|MAJ|MME|MLLE|ESQ|PHD"
    "|DDS|UNKNOWN|FNU|LNU|BABY (BOY|GIRL)|CURRENT|RESIDENT|OCCUPANT"
)
"""Titles, and words that stand where a name is not known."""
_SEXES_OF_TITLES = dict.fromkeys(["MR", "SIR"], "M") | dict.fromkeys(
    ["MRS", "MS", "MISS", "MME", "MLLE"], "F"
)
_SUFFIXES = {
    "JR": "JR", "JNR": "JR", "JUNIOR": "JR", "II": "JR", "2ND": "JR", "FILHO": "JR",
    "SR": "SR", "SNR": "SR", "SENIOR": "SR", "III": "III", "3RD": "III", "NETO": "III",
    "IV": "IV", "4TH": "IV", "SOBRINHO": "SOBRINHO",
}  # fmt: skip
_SUFFIX = rf"[ ,]+({'|'.join(_SUFFIXES)})\b"
_CONTRACTIONS = {
    "WM": "WILLIAM", "JNO": "JOHN", "THOS": "THOMAS", "CHAS": "CHARLES", "JAS": "JAMES",
    "GEO": "GEORGE", "ROBT": "ROBERT", "SAML": "SAMUEL", "BENJ": "BENJAMIN", "RICHD": "RICHARD",
    "EDWD": "EDWARD", "DANL": "DANIEL", "MARGT": "MARGARET", "ELIZ": "ELIZABETH",
}  # fmt: skip
_TITLE = rf"\b({_TITLES})\b| (MD|M D|REP|SEN)$"
_NOT_BARE = rf"{_TITLE}|{_SUFFIX}|\b({'|'.join(_CONTRACTIONS)})\b"
_PLACEHOLDERS = r"living|private|infant|stillborn|daughter|wife|husband|n\.? ?n\.?"
_DROPPED_PARTICLES = "DE|DA|DO|DOS|DAS"
_JOINED_PARTICLES = "VAN DE[RN]|VAN|VON|MC|MAC|ST|LA|LE|DEL|DELLA|DI|DU|TER|TEN"
_SEXES = {
    **dict.fromkeys(["F", "FEMALE", "W", "WOMAN", "GIRL", "FEMININO", "FEMENINO", "FEMININ"], "F"),
    **dict.fromkeys(["FEMME", "MUJER", "WEIBLICH", "V", "VROUW", "K", "KVINNA", "KVINDE"], "F"),
    **dict.fromkeys(["ZH", "ZHEN", "ZHENSKIY"], "F"),
    **dict.fromkeys(["M", "MALE", "MAN", "BOY", "MASCULINO", "MASCULIN", "HOMME", "HOMBRE"], "M"),
    **dict.fromkeys(["MANNLICH", "MAND", "MUZH", "MUZHSKOY"], "M"),
}
_text = pl.first()


@cache
def formal_names() -> pl.DataFrame:
    """Each known given `name` with each `formal` name that it can stand for, itself included."""
    pairs = [(t.name2, t.name1) for t in name_triplets() if t.relationship == "has_nickname"]
    pairs += [(formal, formal) for _, formal in pairs]
    table = pl.DataFrame(pairs, schema=["name", "formal"], orient="row")
    return table.select(pl.all().str.to_uppercase()).unique().sort(pl.all())


def is_given_name(words: pl.Series) -> pl.Series:
    return words.is_in(formal_names()["name"].implode())


def clean_sex(values: pl.Series) -> pl.Series:
    """`F` or `M` where the word is known. Other codes stay as they are, but for `U`."""
    return clean(values.replace({"男": "M", "女": "F"})).replace({**_SEXES, "U": None, "9": None})


def sex_letters(cleaned: pl.Series) -> pl.Series:
    """Numeric codes follow ISO 5218, as census extracts do."""
    return cleaned.replace({"1": "M", "2": "F"})


def without_placeholders(values: pl.Series, *, given: bool = False) -> pl.Series:
    """Null for what family trees write where a name is withheld or was never given."""
    words = f"{_PLACEHOLDERS}|baby|child|son|(infant|baby) \\w+" if given else _PLACEHOLDERS
    return apply(values, pl.when(~_text.str.contains(rf"(?i)^\W*({words})\W*$")).then(_text))


def clean_suffix(values: pl.Series) -> pl.Series:
    return clean(values).replace_strict(_SUFFIXES, default=None, return_dtype=pl.String)


def _bare(values: pl.Series, keep: str = "") -> tuple[pl.Series, dict[str, pl.Series]]:
    """The name without titles or suffix, and the suffix and sex that those show."""
    text = clean(_homophones_apart(values), keep=keep, is_name=True)
    rows = text.str.contains(_NOT_BARE).arg_true()
    shown = dict.fromkeys(("suffix", "sex"), text.clear(len(text)))
    if rows.is_empty():
        return text, shown
    bare, *found = _take_apart(text.gather(rows))
    shown = {
        part: shown[part].clone().scatter(rows, own) for part, own in zip(shown, found, strict=True)
    }
    return text.scatter(rows, bare), shown


def _take_apart(text: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    title = text.str.extract(rf"\b({'|'.join(_SEXES_OF_TITLES)})\b")
    sex = title.replace_strict(_SEXES_OF_TITLES, default=None, return_dtype=pl.String)
    text = apply(text, tidy(_text.str.replace_all(_TITLE, "")))
    text = text.str.split(" ").list.eval(pl.element().replace(_CONTRACTIONS)).list.join(" ")
    return text.str.replace_all(_SUFFIX, ""), clean_suffix(text.str.extract(_SUFFIX)), sex


def _homophones_apart(values: pl.Series) -> pl.Series:
    """Chinese names that sound like another in the column are spelt by their code points."""
    rows = values.str.contains(r"\p{Han}").arg_true()
    if rows.is_empty():
        return values
    names = pl.DataFrame(
        {"row": rows, "han": values.gather(rows), "sound": clean(values.gather(rows))}
    )
    names = names.filter(pl.col("han").str.replace_all(r"\P{Han}", "").n_unique().over("sound") > 1)
    spellings = {
        letter: "".join(chr(ord("A") + ord(letter) * 7919 // 26**place % 26) for place in range(5))
        for letter in set().union(*names["han"].str.extract_all(r"\p{Han}"))
    }
    return (
        values.clone().scatter(names["row"], names["han"].str.replace_many(spellings))
        if spellings
        else values
    )


def _without_particles(text: pl.Series) -> pl.Series:
    return text.str.replace_all(rf"\b({_DROPPED_PARTICLES}) ", "")


def _family(text: pl.Series) -> pl.Series:
    text = _without_particles(text).str.replace_all(rf"\b({_JOINED_PARTICLES}|^O) ", "$1")
    return text.str.replace(r"^VAN (DE[RN])", "VAN$1")


def _first_and_rest(text: pl.Series) -> dict[str, pl.Series]:
    parts = text.str.splitn(" ", 2).struct.unnest()
    return {"given": parts[:, 0], **_middle_names(parts[:, 1])}


def _middle_names(text: pl.Series) -> dict[str, pl.Series]:
    parts = _without_particles(text).str.splitn(" ", 2).struct.unnest()
    return {"middle": parts[:, 0], "further": parts[:, 1]}


def parse_given(values: pl.Series) -> dict[str, pl.Series]:
    text, shown = _bare(values)
    return {**_first_and_rest(text), **shown}


def parse_middle(values: pl.Series) -> dict[str, pl.Series]:
    text, shown = _bare(values)
    return {**_middle_names(text), **shown}


def parse_family(values: pl.Series) -> dict[str, pl.Series]:
    text, shown = _bare(values)
    return {"family": _family(text), **shown}


def name_words(values: pl.Series) -> pl.Series:
    """The words of a name, without titles, suffixes or particles."""
    return _without_particles(_bare(values)[0]).str.split(" ")


def parse_whole(values: pl.Series) -> dict[str, pl.Series]:
    """Split names such as `Lee, Ann Marie`, `Ann Marie Lee Jr.` and `LEE ANN M`."""
    east_asian = r"^\s*([\p{Han}\p{Hangul}]+?)\s*([\p{Han}\p{Hangul}]{1,2})\s*$"
    text, shown = _bare(values.str.replace(east_asian, "$1,$2"), keep=",")
    text = text.str.strip_chars(" ,")
    surname = rf"(?:(?:{_JOINED_PARTICLES}|{_DROPPED_PARTICLES}) )*\S+"
    family_first = _text.str.contains(r"^\S\S+ \S\S+( \S)+$") | _family_comes_first(text)
    text = apply(
        text,
        pl.when(_text.str.contains(",", literal=True))
        .then(_text)
        .when(family_first)
        .then(_text.str.replace(f"^({surname}) ", "$1,"))
        .otherwise(_text.str.replace(f"^(.+?) ({surname})$", "$2,$1")),
    )
    halves = text.str.splitn(",", 2).struct.unnest()
    family, rest = halves.select(tidy(pl.all().str.replace_all(",", " ", literal=True)))
    # A lone word is a family name, unless it is a known given name.
    lone = rest.is_null() & is_given_name(family).fill_null(False)
    family, rest = family.zip_with(~lone, rest), family.zip_with(lone, rest)
    return {**_first_and_rest(rest), "family": _family(family), **shown}


def _family_comes_first(text: pl.Series) -> bool:
    """Whether a column without commas has its known given names at the end."""
    words = text.filter(~text.str.contains(",", literal=True)).str.split(" ")
    first, last = is_given_name(words.list.first()).sum(), is_given_name(words.list.last()).sum()
    return last > 2 * first + 3
