"""What each column of a table means, judged from its header and then its contents."""

import re
from collections.abc import Callable, Iterator, Mapping

import polars as pl

from erstwhile.records.dates import parse_dates
from erstwhile.records.names import clean_sex, clean_suffix, is_given_name
from erstwhile.records.places import STREET_TYPES
from erstwhile.records.redundancy import redundant_columns
from erstwhile.records.roles import (
    NAME_ROLES,
    RELATIVES,
    REPEATABLE,
    STATUSES,
    Role,
    header_words,
    role_from_header,
)
from erstwhile.records.text import as_text, clean

_SAMPLE_SIZE = 2_000
_FEWEST_NAMESAKES = 100


def infer_roles(frame: pl.DataFrame, stated: Mapping[str, Role]) -> dict[str, Role]:
    """The role of each column. Those in `stated` are taken as given."""
    roles = {column: role for column, role in stated.items() if column in frame.columns}

    def claim(column: str, role: Role | None) -> None:
        if role and (role in REPEATABLE or role not in roles.values()):
            roles[column] = role

    for column in frame.columns:
        if column not in roles:
            claim(
                column,
                Role.IGNORE
                if frame[column].null_count() == len(frame)
                else role_from_header(column),
            )
    _settle_name_columns(roles, stated)
    _settle_by_contents(frame, roles, stated)

    roles |= dict.fromkeys(_redundant(frame, roles), Role.IGNORE)
    samples = {column: _sample(frame[column]) for column in frame.columns if column not in roles}
    for column, role in _date_roles(frame, samples, set(roles.values())).items():
        claim(column, role)
    for column, sample in samples.items():
        if column not in roles:
            claim(column, _role_from_contents(frame[column], sample, set(roles.values())))
    _find_family_name(frame.columns, samples, roles)
    names = [column for column, role in roles.items() if role in NAME_ROLES]
    for column in samples:
        if roles.get(column) == Role.AGE and names and _is_unrelated(frame, names, column):
            del roles[column]
    roles |= dict.fromkeys(_other_names(frame, samples, roles), Role.ALIAS)
    return {column: roles.get(column, Role.EVIDENCE) for column in frame.columns}


def _other_names(
    frame: pl.DataFrame, samples: Mapping[str, pl.Series], roles: Mapping[str, Role]
) -> Iterator[str]:
    """The columns that mostly repeat a word of the record's own name."""
    names = [column for column, role in roles.items() if role in NAME_ROLES]
    columns = [
        c for c, sample in samples.items() if c not in roles and sample.n_unique() > len(sample) / 5
    ]
    if not names or not columns:
        return
    rows = frame.filter(as_text(frame[names[0]]).hash() % (len(frame) // _SAMPLE_SIZE + 1) == 0)
    words = rows.select(
        clean(as_text(rows[c])).str.extract_all(r"[A-Z]{3,}").fill_null([]).alias(f"{i}")
        for i, c in enumerate(names + columns)
    )
    own = words.select(pl.concat_list(pl.nth(range(len(names))))).to_series()
    for i, column in enumerate(columns, len(names)):
        if _mostly(words[:, i].list.set_intersection(own).list.len() > 0, 0.5):
            yield column


def _redundant(frame: pl.DataFrame, roles: Mapping[str, Role]) -> list[str]:
    def having(*wanted: Role) -> list[str]:
        return [column for column, role in roles.items() if role in wanted]

    home = {
        "street": having(Role.STREET),
        "address": having(Role.UNIT, Role.POSTCODE, Role.CITY, Role.OBSERVED),
        "person": having(Role.GIVEN, Role.NAME),
    }
    doubted = [column for column in frame.columns if column not in roles]
    return redundant_columns(frame, doubted, having(*set(Role) - {Role.IGNORE}), home)


def _are_names(sample: pl.Series) -> bool:
    """Not a count of children, or a yes or no."""
    return _mostly(
        sample.str.contains(r"\p{L}{2}") & ~sample.str.contains("(?i)^(yes|no|true|false)$"), 0.5
    )


# What a column must hold for its header to be believed.
_CONTENTS: dict[Role, Callable[[pl.Series], bool]] = {
    **dict.fromkeys(RELATIVES, _are_names),
    Role.STATUS: lambda sample: _mostly(sample.str.contains(STATUSES)),
    Role.BIRTH_DATE: lambda sample: bool(sample.str.contains(r"\d").any()),
}


def _settle_by_contents(
    frame: pl.DataFrame, roles: dict[str, Role], stated: Mapping[str, Role]
) -> None:
    for column, role in roles.items():
        if column in stated:
            continue
        if role == Role.SERIAL and Role.RELATION in roles.values():
            roles[column] = Role.HOUSEHOLD  # as in census extracts
        elif role in _CONTENTS and not _CONTENTS[role](_sample(frame[column])):
            roles[column] = Role.EVIDENCE
    if "action" in frame.columns and as_text(frame["action"]).is_in(["add", "update"]).all():
        roles.setdefault("action", Role.IGNORE)  # `changes` wrote it, from the true identities
    if "inferred" in frame.columns:  # where a book's mentions stand is no evidence
        roles |= {
            c: Role.IGNORE
            for c in ("inferred", "start", "end")
            if c in frame.columns and c not in roles
        }


def _settle_name_columns(roles: dict[str, Role], stated: Mapping[str, Role]) -> None:
    """A column called `name` beside other parts of the name is whatever they leave."""
    has_given, has_family = Role.GIVEN in roles.values(), Role.FAMILY in roles.values()
    for column, role in roles.items():
        if role == Role.NAME and column not in stated:
            if has_given and has_family:
                roles[column] = Role.ALIAS
            elif len(header_words(column)) == 1 and (has_given or has_family):
                roles[column] = Role.FAMILY if has_given else Role.GIVEN


def _sample(column: pl.Series) -> pl.Series:
    """Values evenly spaced in sorted order, so that the order of rows plays no part."""
    counts = as_text(column).drop_nulls().rename("value").value_counts().sort("value")
    total = int(counts["count"].sum())
    ranks = pl.int_range(0, total, max(1, total // _SAMPLE_SIZE), eager=True)
    return counts["value"].gather(counts["count"].cum_sum().search_sorted(ranks, side="right"))


def _mostly(test: pl.Series, share: float = 0.9) -> bool:
    return test.sum() > share * len(test)


def _date_roles(
    frame: pl.DataFrame, samples: Mapping[str, pl.Series], taken: set[Role]
) -> dict[str, Role]:
    """A lifetime's spread of dates are births. Dates that every row has are those observed."""
    roles: dict[str, Role] = {}
    has_birth = taken & {Role.BIRTH_DATE, Role.BIRTH_YEAR, Role.AGE}
    for column, sample in samples.items():
        shaped = sample.str.contains(r"^(1[5-9]|20)\d\d$|\d[-/. ]\w+[-/. ]\d|^\d{4}-\d\d$|^\d{8}$")
        if not _mostly(shaped) or re.search("d(ea|ie)|dod|marr|regist|load", column.lower()):
            continue
        distinct = sample.unique()
        years = parse_dates(distinct).parts["year"].drop_nulls()
        if len(years) < 0.9 * len(distinct):
            continue
        spread = (years.quantile(0.95) or 0) - (years.quantile(0.05) or 0)
        is_year = _mostly(sample.str.len_bytes() == 4)
        is_full = frame[column].null_count() < 0.02 * len(frame)
        is_clumped = _mostly(sample == sample.mode().min(), 0.3)
        if len(distinct) > 30 and spread > 25 and not has_birth and not is_clumped:
            roles[column] = Role.BIRTH_YEAR if is_year else Role.BIRTH_DATE
        elif (
            not has_birth and not is_year and len(distinct) > len(sample) / 5 and len(sample) <= 150
        ):
            roles[column] = Role.BIRTH_DATE  # a few rows' dates, seldom the same
        elif len(distinct) <= min(60, len(sample) / 2) or is_full:
            roles[column] = Role.OBSERVED
    return roles


def _role_from_contents(column: pl.Series, sample: pl.Series, taken: set[Role]) -> Role | None:
    text = clean(sample).drop_nulls()
    if text.is_empty():
        return Role.IGNORE
    is_code = _mostly(sample.str.contains(r"^\S*\d\S*$"))
    if is_code and len(column) >= 50 and as_text(column).n_unique() == len(column):
        is_counter = _mostly(sample.str.contains(r"^\D*\d{1,7}$"))
        if is_counter:
            return Role.IGNORE if Role.RECORD_ID in taken else Role.RECORD_ID
    if isinstance(column.dtype, pl.List) or _mostly(sample.str.contains("[;|]"), 0.2):
        return Role.LIST
    if _mostly(clean_sex(text).is_in(["F", "M"])) and text.n_unique() > 1:
        return Role.SEX
    if _mostly(clean_suffix(text).is_not_null()):
        return Role.SUFFIX
    if Role.STREET not in taken and _mostly(
        text.str.contains(rf"^\d+ .*\b({STREET_TYPES})\b"), 0.5
    ):
        return Role.STREET
    if _mostly(sample.str.contains(r"^\d{5}(-\d{4})?$")) and Role.STREET in taken:
        return Role.POSTCODE
    if Role.AGE not in taken and _looks_like_age(sample):
        return Role.AGE
    if is_code and _mostly(text.str.len_bytes() >= 6) and text.n_unique() > 0.5 * len(text):
        return Role.IDENTIFIER
    return _name_role(column.name, text, taken)


def _looks_like_age(sample: pl.Series) -> bool:
    if not _mostly(sample.str.contains(r"^(1[01]\d|[1-9]?\d)$"), 0.97):
        return False
    ages = sample.cast(pl.Int32, strict=False).drop_nulls()
    low, middle, high = (ages.quantile(share) or 0 for share in (0.5, 0.75, 0.99))
    return ages.n_unique() > 25 and low >= 15 and middle < 70 and high >= 40


def _is_unrelated(frame: pl.DataFrame, names: list[str], column: str) -> bool:
    """Whether the two rows of one name plainly have numbers no closer than any two rows do."""
    number = as_text(frame[column]).cast(pl.Float64, strict=False)
    rows = pl.DataFrame({"name": frame[names].hash_rows(), "number": number}).drop_nulls()
    pairs = rows.group_by("name").agg(pl.len(), pl.col("number").var()).filter(len=2)["number"]
    return (
        len(pairs) >= _FEWEST_NAMESAKES
        and abs(1 - pairs.to_numpy().mean() / rows["number"].to_numpy().var()) < 0.1
    )


def _name_role(column: str, text: pl.Series, taken: set[Role]) -> Role | None:
    if Role.GIVEN in taken and _mostly(text.str.contains("^[A-Z]$")) and text.n_unique() > 15:
        return Role.MIDDLE
    relative = "father|mother|spouse|child|parent|wife|husband|head|partner|street|addr"
    words = text.str.split(" ")
    known = is_given_name(words.list.first()) | is_given_name(words.list.get(1, null_on_oob=True))
    varied = words.list.first().n_unique() > min(100, len(text) / 4)
    if re.search(relative, column.lower()) or not varied or not _mostly(known, 0.2):
        return None
    if _mostly(words.list.len() > 1, 0.5):
        return Role.ALIAS if taken & NAME_ROLES else Role.NAME
    if Role.NAME in taken:
        return None
    return Role.MIDDLE if Role.GIVEN in taken else Role.GIVEN


def _find_family_name(
    columns: list[str], samples: Mapping[str, pl.Series], roles: dict[str, Role]
) -> None:
    """Family names are on no list: take the varied column of words nearest the given name."""
    taken = set(roles.values())
    if Role.GIVEN not in taken or taken & {Role.FAMILY, Role.NAME}:
        return
    given = next(columns.index(column) for column, role in roles.items() if role == Role.GIVEN)
    wordy = [
        column
        for column, sample in samples.items()
        if column not in roles
        and abs(columns.index(column) - given) <= 2
        and _mostly(sample.str.contains(r"^\D+$"))
        and sample.n_unique() > len(sample) / 5
    ]
    if wordy:
        roles[min(wordy, key=lambda column: abs(columns.index(column) - given))] = Role.FAMILY
