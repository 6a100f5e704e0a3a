from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from erstwhile.records.dates import date_in_name, parse_dates

quick = settings(max_examples=30, derandomize=True, deadline=None, database=None)
DAY, NOTHING = (1969, 2, 28), (None, None, None)
SPELLINGS = {
    DAY: [
        "1969-02-28", "1969/2/28", " 1969.02.28 ", "19690228", "19690228.0", "28021969", "2281969",
        "28/02/1969", "2/28/69", "28.2.69", "69-02-28", "690228", "1969-28-02", "25262", "25262.5",
        "1969-02-28 00:00:00.000", "1969-02-28T23:10:00+01:00", "2/28/1969 9:05 PM",
        "19690228T101500", "19690228101500", "28 Feb 1969", "28FEB1969", "28-Feb-69",
        "Friday, February 28th, 1969", "Fri Feb 28 09:05:00 1969", "28 février 1969",
        "28. Februar 1969", "28 de fevereiro de 1969", "28 lutego 1969", "28 февраля 1969 года",
        "1969年2月28日", "28 Feb 1969/70", "28.II.1969",
    ],
    (1969, 2, None): ["1969-02", "2/1969", "196902", "Feb 1969", "Feb-69", "1969-02-00",
                      "1969-02-30", "1969-02-29", "1969-02-??", "19690299"],
    (1850, None, None): ["1850", "1850.0", "abt 1850", "c. 1850", "1850?", "1850-00-00",
                         "1850-45-45", "1850/51", "18500000", "--/--/1850"],
    (1901, 3, 3): ["3 März 1901", "3 mars 1901", "mar 3 marzo 1901"],
    (1901, 5, 3): ["mar. 3 mayo 1901", "3 мая 1901"],
    (None, 2, 28): ["28 Feb", "0000-02-28"],
    NOTHING: [None, "", "unknown", "0", "00/00/00", "0000-00-00", "99999", "9999", "1850-1860",
              "123456789012345678901234567890"],
}  # fmt: skip


def parse(*values, **options):
    return parse_dates(pl.Series(values, dtype=pl.String), **options)


@pytest.mark.parametrize(
    ("written", "expected"), [(each, parts) for parts, forms in SPELLINGS.items() for each in forms]
)
def test_spellings(written, expected):
    assert parse(written, latest_year=2020).parts.row(0) == expected


@pytest.mark.parametrize(
    ("values", "day_first", "month", "ambiguous"),
    [
        (["01/02/2020", "25/12/2020"], None, 2, False),
        (["01/02/2020", "12/25/2020"], None, 1, False),
        (["01/02/2020", "2020-12-25", "25 Dec 2020"], None, 1, True),
        (["01/02/2020", "25/12/2020", "12/25/2020"], None, 1, True),
        (["01.02.2020"], None, 2, True),
        (["03/03/2020"], None, 3, False),
        (["01/02/2020"], True, 2, False),
        (["01/02/2020", "25/12/2020"], False, 1, False),
    ],
)
def test_the_column_settles_the_order(values, day_first, month, ambiguous):
    parsed = parse(*values, day_first=day_first)
    assert (parsed.parts["month"][0], parsed.ambiguous) == (month, ambiguous)


def test_two_digit_years_end_at_the_latest_year():
    assert parse("1/1/11", "1/1/12", latest_year=1911).parts["year"].to_list() == [1911, 1812]


def test_two_digit_years_lead_where_the_column_shows_it():
    assert parse("690228", "200112", latest_year=2025).parts.row(1) == (2020, 1, 12)
    assert parse("280269", "200112", latest_year=2025).parts.row(1) == (2012, 1, 20)


def test_four_digits_are_a_day_only_among_serial_days():
    assert parse("9000", "25262", "30000").parts.row(0) == (1924, 8, 21)
    assert parse("1977", "1980", "25262").parts.row(0) == (1977, None, None)


@quick
@given(
    st.lists(st.dates(date(1400, 1, 1), date(2099, 12, 31)), min_size=1),
    st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%B %d, %Y"]),
)
def test_clean_dates_survive_a_round_trip(days, form):
    days = [*days, date(1980, 12, 25)]
    parsed = parse(*(day.strftime(form) for day in days))
    assert parsed.parts.rows() == [(day.year, day.month, day.day) for day in days]
    assert not parsed.ambiguous


@quick
@given(st.lists(st.text() | st.text("0123456789-/. :Tmay", max_size=14), max_size=60))
def test_any_text_gives_a_possible_date_or_nulls(values):
    parts = parse(*values).parts
    assert (parts.height, parts.dtypes) == (len(values), [pl.Int32] * 3)
    for year, month, day in parts.rows():
        assert 100 <= date(year or 2000, month or 1, day or 1).year < 3000


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("VR_Snapshot_20120101.zip", "2012-01-01"),
        ("census-1880.csv", "1880"),
        ("members_2019_03.csv", "2019-03"),
        ("members 2019-03-31 (2).csv", "2019-03-31"),
        ("members March 2019.xlsx", "2019-03"),
        ("roll_3_mar_2019.csv", "2019-03-03"),
        ("roll_31-03-2019.csv", "2019-03-31"),
        ("roll_01-03-2019.csv", "2019"),
        ("book.xlsx [1900]", "1900"),
        ("2019/members_2019_03.csv", "2019-03"),
        ("census_1880_1900.csv", None),
        ("ncvoter41.zip", None),
        ("export_1234567890.csv", None),
        ("roll_20190231.csv", "2019-02"),
        ("members_list_2019.csv", "2019"),
        ("ward_1_2_2019_03_31.csv", "2019-03-31"),
        ("roll_2019-20.csv", "2019"),
    ],
)
def test_date_in_name(name, expected):
    assert date_in_name(name) == expected
