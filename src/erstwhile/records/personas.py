"""Curation: what the records of a tree, a book or a household imply beyond what they say."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from erstwhile.kernels import Array
from erstwhile.records import names
from erstwhile.records.align import Aligned
from erstwhile.records.coded import Coded
from erstwhile.records.events import Span, best_guess, first_dates, span_of
from erstwhile.records.kinship import Kinship, find_kinship
from erstwhile.records.roles import Role
from erstwhile.records.text import apply, tidy
from erstwhile.records.timeline import ages, observed_years

_GENERATIONS = 40
_SURE_OF_SEX = 0.95


@dataclass(frozen=True)
class Personas:
    """Arrays have one entry for each input row."""

    aligned: Aligned
    """With names, sex and birth filled in, and each relative as the words of their name."""
    kinship: Kinship
    sex: Array
    """0 for female and 1 for male where recorded or shown by a role, or else NaN."""
    birth: Span
    death: Span
    events: list[Span]
    """Others that the person was alive for."""


def curate(aligned: Aligned, day_first: bool | None) -> Personas:
    observed = observed_years(aligned, day_first)
    text, kinship = aligned.text, find_kinship(aligned)

    def column(role: Role) -> Coded:
        blank = pl.repeat(None, len(text), dtype=pl.String, eager=True)
        return Coded.of(text.get_column(role, default=blank))

    first_names = column(Role.GIVEN).map(partial(names.without_placeholders, given=True))
    given, family = _own_names(
        first_names, column(Role.MIDDLE), column(Role.FAMILY), column(Role.NAME)
    )
    sex = column(Role.SEX).map(names.clean_sex).map(names.sex_letters).texts()
    sex = sex.fill_null(kinship.sexes)
    guessed_sex = sex.fill_null(_sex_of_namesakes(given, sex))
    is_female = (guessed_sex == "F").fill_null(False).to_numpy()
    by_mother = is_female[kinship.parents[:, 0]]
    father_pairs, mother_pairs = kinship.parents[~by_mother], kinship.parents[by_mother]
    husbands = kinship.spouses[is_female[kinship.spouses[:, 0]] & ~is_female[kinship.spouses[:, 1]]]

    family = _inherit(family, father_pairs)
    married = _words(column(Role.MARRIED_NAME)).list.concat(
        _gather(family.str.split(" "), husbands)
    )
    # A wife who is recorded under her husband's name has not shown her own.
    is_married_name = married.list.contains(family).fill_null(False).to_numpy().copy()
    is_married_name[father_pairs[:, 1]] = False
    family = family.clone().scatter(np.flatnonzero(is_married_name), None)
    family = _inherit(family, father_pairs)

    surname, forenames = family.str.split(" ").fill_null([]), given.str.split(" ").fill_null([])
    whole = forenames.list.concat(surname)
    relatives = {
        Role.FATHER: _gather(forenames, father_pairs[:, ::-1]),
        Role.MOTHER: _gather(whole, mother_pairs[:, ::-1]),
        Role.SPOUSE: _gather(whole, kinship.spouses).list.concat(married),
        Role.CHILD: _gather(forenames.list.head(1), kinship.parents),
    }
    curated = {
        role.value: _as_phrase(words.list.concat(_words(column(role))).list.set_difference(surname))
        for role, words in relatives.items()
    }

    born, christened, died, buried, wed = (
        column(role).map(partial(first_dates, day_first=day_first))
        for role in (
            Role.BIRTH_DATE,
            Role.CHRISTENING_DATE,
            Role.DEATH_DATE,
            Role.BURIAL_DATE,
            Role.MARRIAGE_DATE,
        )
    )
    birth_date = (
        born.map(best_guess).texts().fill_null(christened.map(best_guess).texts().str.head(4))
    )
    curated |= {
        "family": family,
        "sex": guessed_sex,
        "birth_date": birth_date,
        "married_name": _as_phrase(married),
    }
    if Role.NAME not in text.columns or Role.GIVEN in text.columns:
        curated["given"] = first_names.texts()
    text = text.with_columns(**curated)

    birth = _first_known(
        span_of(born), _rough_birth(column(Role.BIRTH_YEAR), column(Role.AGE), observed)
    )
    christening, burial = span_of(christened), span_of(buried)
    # Whoever is only named as a relative has no birth or age, and may be long dead.
    seen = np.where(np.isfinite(birth.low), observed, np.nan)
    sighting = Span(
        np.nan_to_num(seen - 0.5, nan=-np.inf), np.nan_to_num(seen + 0.5, nan=np.inf), seen * 0
    )
    return Personas(
        aligned.with_text(text),
        kinship,
        sex.replace_strict(
            {"F": 0.0, "M": 1.0}, default=np.nan, return_dtype=pl.Float64
        ).to_numpy(),
        _first_known(birth, christening._replace(low=christening.low - 30)),
        _first_known(span_of(died), burial._replace(low=burial.low - 1)),
        [christening, span_of(wed), sighting],
    )


def _own_names(
    given: Coded, middle: Coded, family: Coded, whole: Coded
) -> tuple[pl.Series, pl.Series]:
    """All given names, and the family name."""
    parts = {
        part: whole.holding(values).texts()
        for part, values in names.parse_whole(whole.values).items()
    }
    from_whole = pl.select(
        pl.concat_str(parts["given"], parts["middle"], separator=" ", ignore_nulls=True)
    ).to_series()
    forenames = _words(given).list.concat(_words(middle)).list.join(" ")
    surnames = family.holding(
        names.parse_family(names.without_placeholders(family.values))["family"]
    ).texts()
    return apply(forenames, tidy(pl.first())).fill_null(
        apply(from_whole, tidy(pl.first()))
    ), surnames.fill_null(parts["family"])


def _words(column: Coded) -> pl.Series:
    return column.map(names.without_placeholders).map(names.name_words).texts().fill_null([])


def _as_phrase(words: pl.Series) -> pl.Series:
    """Initials say too little of a relative to count."""
    listed = words.to_frame("word").with_row_index().explode("word", empty_as_null=True)
    kept = listed.filter(pl.col("word").str.len_bytes() > 1).unique().sort(pl.all())
    phrases = kept.group_by("index", maintain_order=True).agg("word")
    blank = pl.repeat(None, len(words), dtype=pl.String, eager=True)
    return blank.scatter(phrases["index"], phrases["word"].list.join(" "))


def _gather(words: pl.Series, pairs: Array) -> pl.Series:
    """For each row, the `words` of all the rows that `pairs` lead it to."""
    reached = pl.DataFrame({"row": pairs[:, 0], "word": words.gather(pairs[:, 1])})
    reached = reached.explode("word", empty_as_null=True).drop_nulls().group_by("row").agg("word")
    rows = pl.int_range(len(words), dtype=pl.Int32, eager=True).to_frame("row")
    return rows.join(reached, on="row", how="left", maintain_order="left")["word"].fill_null([])


def _inherit(family: pl.Series, father_pairs: Array) -> pl.Series:
    """A child with no family name takes the father's."""
    coded = Coded.of(family)
    codes, (father, child) = coded.index.copy(), father_pairs.T
    for _ in range(_GENERATIONS):
        takes = (codes[child] < 0) & (codes[father] >= 0)
        codes[child[takes]] = codes[father[takes]]
    return Coded(codes, coded.values).texts()


def _sex_of_namesakes(given: pl.Series, sex: pl.Series) -> pl.Series:
    """The sex of nearly all others in the collection who have the same first name."""
    rows = pl.DataFrame(
        {
            "first": given.str.extract(r"^(\w\w+)"),
            "is_male": sex.replace_strict({"F": 0, "M": 1}, default=None, return_dtype=pl.Int8),
        }
    )
    male, known = pl.col("is_male").mean().over("first"), pl.col("is_male").count().over("first")
    guess = (
        pl.when(male >= _SURE_OF_SEX)
        .then(pl.lit("M"))
        .when(male <= 1 - _SURE_OF_SEX)
        .then(pl.lit("F"))
    )
    return rows.select(
        pl.when(pl.col("first").is_not_null() & (known >= 2)).then(guess)
    ).to_series()


def _rough_birth(years: Coded, age: Coded, observed: Array) -> Span:
    """Ages, and years worked out from them, are often years astray."""
    stated = years.holding(best_guess(first_dates(years.values)).str.head(4)).numbers()
    year = np.where(np.isnan(stated), observed - age.map(ages).numbers(), stated)
    return Span(
        np.nan_to_num(year - 10, nan=-np.inf),
        np.nan_to_num(year + 10, nan=np.inf),
        np.zeros(len(year)),
    )


def _first_known(span: Span, fallback: Span) -> Span:
    is_known = np.isfinite(span.low) | np.isfinite(span.high)
    low, high = (
        np.where(is_known, own, other) for own, other in zip(span[:2], fallback[:2], strict=True)
    )
    return Span(low, high, span.digits)
