"""Simulate a voter file with known identities, shaped like North Carolina's of 2011 to 2016.

    python -m benchmarks.simulate_voters DATA PEOPLE OUT [--seed N] [--snapshots STEP]

A person gets a row on joining and another after each change or, with --snapshots, a row at
every STEP-th of the 26 dates. Households move together, surnames change with marriage and
divorce, sons take their fathers' names, and there are twins, dormitories and reused addresses.
How many people join and change at each date follows the counts that the temporal linkage paper
gives for the real file, in its Table 1. All other rates are assumed.

The order of the random draws fixes the table that a seed gives, and so the published figures.
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]


class Period(NamedTuple):
    """Thousands added and updated by a month, in a state of 8,336 thousand people."""

    month: str
    added: int
    updated: int


SCHEDULE = [Period(*period) for period in (
    ("2011-10", 5661, 0), ("2011-12", 285, 50), ("2012-02", 40, 40), ("2012-04", 82, 82),
    ("2012-06", 39, 87), ("2012-08", 48, 86), ("2012-10", 184, 183), ("2012-12", 222, 354),
    ("2013-02", 35, 84), ("2013-04", 29, 43), ("2013-06", 27, 27), ("2013-08", 35, 33),
    ("2013-10", 36, 54), ("2013-12", 33, 50), ("2014-02", 28, 33), ("2014-06", 69, 120),
    ("2014-08", 38, 51), ("2014-10", 53, 87), ("2014-12", 73, 212), ("2015-02", 29, 44),
    ("2015-04", 25, 50), ("2015-06", 31, 88), ("2015-08", 46, 59), ("2015-10", 51, 72),
    ("2015-12", 47, 74), ("2016-02", 45, 78),
)]  # fmt: skip
YEARS = np.array([int(month[:4]) + (int(month[5:]) - 1) / 12 for month, _, _ in SCHEDULE])
STREET_TYPES = ["RD", "ST", "DR", "LN", "AVE", "CT", "CIR", "TRL"]
STREET_TYPES_IN_FULL = ["ROAD", "STREET", "DRIVE", "LANE", "AVENUE", "COURT", "CIRCLE", "TRAIL"]
LETTERS = "ABCDEFGHIJKLMNOPRSTUVWY"
FIRST_DECADE, LAST_DECADE = 192, 199
FEMALE, MALE = 0, 1


class Names:
    """Draws given names by sex and decade of birth, and surnames with some local clans."""

    def __init__(self, folder: Path, rng: np.random.Generator, people: int) -> None:
        self.rng = rng
        surnames = pl.read_parquet(folder / "surnames.parquet")
        self.surnames = surnames["name"].str.to_uppercase().to_numpy()
        national = surnames["count"].to_numpy() / surnames["count"].sum()
        local = np.zeros_like(national)
        clans = max(150, people // 150)
        np.add.at(local, rng.choice(len(national), clans, p=national), rng.pareto(2.0, clans) + 0.2)
        self.surname_shares = 0.7 * national + 0.3 * local / local.sum()

        given = (
            pl.read_parquet(folder / "given.parquet")
            .with_columns(pl.col("name").str.to_uppercase())
            .group_by("sex", (pl.col("year").cast(pl.Int32) // 10).alias("decade"), "name")
            .agg(pl.col("count").sum())
            .sort(pl.all())
        )
        self.given_shares = {
            (MALE if sex == "M" else FEMALE, decade): (
                cohort["name"].to_numpy(),
                (cohort["count"] / cohort["count"].sum()).to_numpy(),
            )
            for (sex, decade), cohort in given.group_by("sex", "decade")
        }
        nicknames = pl.read_parquet(folder / "nicknames.parquet").sort(pl.all())
        self.nickname = {
            name.upper(): short.upper() for name, short in nicknames["name", "nickname"].rows()
        }

    def surname(self, count: int) -> Array:
        return self.surnames[self.rng.choice(len(self.surnames), count, p=self.surname_shares)]

    def given(self, sexes: Array, births: Array) -> Array:
        drawn = np.empty(len(sexes), object)
        decades = np.clip(births // 10, FIRST_DECADE, LAST_DECADE).astype(int)
        for sex in (FEMALE, MALE):
            for decade in range(FIRST_DECADE, LAST_DECADE + 1):
                cohort = np.flatnonzero((sexes == sex) & (decades == decade))
                names, shares = self.given_shares[sex, decade]
                drawn[cohort] = names[self.rng.choice(len(names), len(cohort), p=shares)]
        return drawn

    def mistype(self, name: str | None) -> str | None:
        """Replace, drop, swap or insert one inner letter."""
        if not name or len(name) < 3:
            return name
        at = self.rng.integers(1, len(name) - 1)
        stray = LETTERS[self.rng.integers(len(LETTERS))]
        this, following = name[at], name[at + 1]
        edits = (stray + following, following, following + this, stray + this + following)
        return name[:at] + edits[self.rng.integers(4)] + name[at + 2 :]


class Register:
    """The people of one simulated register, as arrays indexed by person."""

    def __init__(self, data: Path, people: int, seed: int, churn: float, noise: float) -> None:
        self.rng = np.random.default_rng(seed)
        self.people, self.churn, self.noise = people, churn, noise
        self.names = Names(data / "names", self.rng, people)
        self._make_people()
        self._make_addresses()

    def _chance(self, probability: float | Array, count: int | None = None) -> Array:
        return self.rng.random(self.people if count is None else count) < probability

    def _make_people(self) -> None:
        rng, people = self.rng, self.people
        sizes = rng.choice([1, 2, 3, 4], people, p=[0.40, 0.43, 0.12, 0.05])
        self.home = np.repeat(np.arange(people), sizes)[:people]
        home_size = sizes[self.home]
        head = np.searchsorted(self.home, self.home)
        rank = np.arange(people) - head
        family = self._chance(0.85)[head]
        spouse, child = family & (rank == 1), family & (rank > 1)

        self.sex = self._chance(0.44).astype(int)
        self.sex[family & (rank == 0) & (home_size > 1)] = MALE
        self.sex[spouse] = FEMALE
        age = 18 + 75 * rng.beta(1.4, 2.2, people)
        age = np.where(family & (home_size > 2), 44 + 22 * rng.random(people), age)
        age = np.where(family, age, 18 + rng.exponential(8, people))[head]
        age += (rank > 0) * rng.normal(-1.5, 3.5, people) - child * rng.normal(28, 3, people)
        self.birth = 2012 - np.clip(age, 14, 103)
        twins = np.flatnonzero(child & (rank == 3) & self._chance(0.06))
        self.birth[twins] = self.birth[twins - 1]

        self._name_people(head, spouse, child, eldest_child=child & (rank == 2))
        self._schedule_arrivals(head)
        self.gone = np.zeros(people, bool)
        self.written = {column: values.copy() for column, values in self.true.items()}
        self.spells_street_out = np.zeros(people, bool)
        self._fill_in_forms(np.arange(people))

    def _name_people(self, head: Array, spouse: Array, child: Array, eldest_child: Array) -> None:
        first = self.names.given(self.sex, self.birth)
        middle = self.names.given(self.sex, self.birth)
        self.maiden = self.names.surname(self.people)
        last = np.where(child | (spouse & self._chance(0.85)), self.maiden[head], self.maiden)
        self.maiden[child] = last[child]
        middle = np.where((last != self.maiden) & self._chance(0.45), self.maiden, middle)
        suffix = _word_where((self.sex == MALE) & self._chance(0.05), "JR")
        sons = np.flatnonzero(eldest_child & (self.sex == MALE) & self._chance(0.18))
        fathers = head[sons]
        first[sons], middle[sons] = first[fathers], middle[fathers]
        suffix[sons] = _word_where(self._chance(0.85, len(sons)), "JR")
        suffix[fathers] = _word_where(self._chance(0.4, len(sons)), "SR")
        middle[self._chance(0.04)] = None
        self.true = {
            "first_name": first,
            "middle_name": middle,
            "last_name": last,
            "name_suffix": suffix,
        }

    def _schedule_arrivals(self, head: Array) -> None:
        added = np.array([period.added for period in SCHEDULE], float)
        arrival = self.rng.choice(len(SCHEDULE), self.people, p=added / added.sum())
        arrival = np.where(self._chance(0.75), arrival[head], arrival)
        comes_of_age = np.minimum(np.searchsorted(YEARS, self.birth + 18), len(SCHEDULE) - 1)
        self.arrival = np.maximum(arrival, comes_of_age)

    def _make_addresses(self) -> None:
        rng = self.rng
        homes = self.home[-1] + 1
        self.address_count = count = int(homes * 1.12)
        streets, zips = max(60, homes // 22), max(8, self.people // 11_000)
        street = np.sort(rng.choice(streets, count, p=self._uneven_shares(streets, 1.1)))
        self.zip = np.sort(rng.choice(zips, streets, p=self._uneven_shares(zips, 0.7)))[street]
        self.street_type = rng.integers(0, len(STREET_TYPES), streets)[street]
        is_flat = self._chance(0.10, streets)[street]
        block_number = rng.integers(1, 60, streets)[street] * 100
        number = np.where(is_flat, block_number, rng.integers(100, 4000, count))
        self.house = _text(number) + " " + _text(self.names.surname(streets)[street])
        unit = " #" + _text(rng.integers(1, 400, count))
        self.unit = unit.set(pl.Series(~is_flat), "")
        self.city_of_zip = self.names.surname(zips)[np.arange(zips) // 3 * 3]
        self.address = rng.permutation(count)[self.home]
        if self.people > 100_000:
            students = np.flatnonzero((self.birth > 1990) & self._chance(0.15))
            dormitories = rng.choice(count, self.people // 20_000)
            self.address[students] = rng.choice(dormitories, len(students))
            self.home[students] = homes + np.arange(len(students))

    def _uneven_shares(self, count: int, spread: float) -> Array:
        weights = self.rng.lognormal(0, spread, count)
        return np.asarray(weights / weights.sum())

    def _fill_in_forms(self, who: Array) -> None:
        """On a new form each name may be shortened, mistyped or left out."""
        first, middle, last, suffix = (values[who] for values in self.true.values())

        def some(probability: float) -> Array:
            return np.flatnonzero(self._chance(probability * self.noise, len(who)))

        for person in some(0.02):
            first[person] = self.names.nickname.get(first[person], first[person])
        for person in some(0.07):
            middle[person] = middle[person] and middle[person][0]
        for values in (first, middle, last):
            for person in some(0.008):
                values[person] = self.names.mistype(values[person])
        middle[some(0.03)] = None
        suffix[some(0.10)] = None
        for column, values in zip(self.written, (first, middle, last, suffix), strict=True):
            self.written[column][who] = values
        self.spells_street_out[who] = self._chance(0.06, len(who))

    def _new_addresses(self, old: Array) -> Array:
        """Often nearby: neighbouring indices share a street, a postcode and a town."""
        reach = np.where(self._chance(0.45, len(old)), 2_000, 120_000)
        distance = (self.rng.normal(0, 1, len(old)) * reach).astype(int)
        return np.asarray((old + distance) % self.address_count)

    def advance(self, step: int) -> Array:
        """Apply the changes up to a date, and return who filled in a new form."""
        age = YEARS[step] - self.birth
        present = (self.arrival < step) & ~self.gone
        self.gone |= present & self._chance(0.004 + 0.02 * (age > 78))
        present &= ~self.gone
        rate = self.churn * 0.9 * SCHEDULE[step].updated / 7_200
        restless = 0.45 + 2.4 * np.exp(-np.maximum(age - 24, 0) / 13)

        mover = present & self._chance(0.52 * rate * restless)
        with_household = self._move_households(mover & self._chance(0.7))

        woman = present & (self.sex == FEMALE)
        last, middle = self.true["last_name"], self.true["middle_name"]
        bride = woman & (last == self.maiden) & self._chance(0.22 * rate * restless * (age < 60))
        parted = woman & (last != self.maiden) & self._chance(0.08 * rate * (age < 65))
        renamed = present & (self.sex == MALE) & self._chance(0.004 * rate)
        keeps_maiden = bride & self._chance(0.45)
        middle[keeps_maiden] = last[keeps_maiden]
        last[bride | renamed] = self.names.surname((bride | renamed).sum())
        last[parted] = self.maiden[parted]
        middle[parted & (middle == last)] = None

        alone = np.flatnonzero((mover & ~with_household) | ((bride | parted) & self._chance(0.55)))
        self.address[alone] = self._new_addresses(self.address[alone])
        self.home[alone] = self.home.max() + 1 + np.arange(len(alone))

        changed = bride | parted | renamed | mover | (present & with_household)
        who = np.flatnonzero(changed | (present & self._chance(0.25 * rate)))
        self._fill_in_forms(who)
        return who

    def _move_households(self, leader: Array) -> Array:
        """Move everyone who lives with a leader, and mark them."""
        home_moves = np.zeros(self.home.max() + 1, bool)
        home_moves[self.home[leader]] = True
        destination = np.zeros(len(home_moves), int)
        destination[self.home[leader]] = self._new_addresses(self.address[leader])
        moved: Array = home_moves[self.home]
        self.address[moved] = destination[self.home[moved]]
        return moved

    def rows(self, who: Array, step: int) -> pl.DataFrame:
        address = self.address[who]
        spelling = self.street_type[address] + len(STREET_TYPES) * self.spells_street_out[who]
        street_type = np.array(STREET_TYPES + STREET_TYPES_IN_FULL, object)[spelling]
        return pl.DataFrame(
            {
                "person": who,
                "observed": pl.repeat(f"{SCHEDULE[step].month}-01", len(who), eager=True),
                **{column: _text(values[who]) for column, values in self.written.items()},
                "sex": _text(np.array(["F", "M"], object)[self.sex[who]]),
                "age": _text((YEARS[step] - self.birth[who]).astype(int)),
                "street": self.house[address] + " " + _text(street_type) + self.unit[address],
                "city": _text(self.city_of_zip[self.zip[address]]),
                "zip": _text(27006 + self.zip[address]),
            }
        )


def _word_where(condition: Array, word: str) -> Array:
    return np.where(condition, word, np.array(None))


def _text(values: Array) -> pl.Series:
    return pl.Series(values.tolist()).cast(pl.String)


def simulate(
    data: Path,
    people: int,
    *,
    seed: int = 0,
    snapshots: int = 0,
    churn: float = 1.0,
    noise: float = 1.0,
) -> pl.DataFrame:
    """A shuffled voter file with its truth in `entity_id`. `data` holds the folder `names`."""
    register = Register(data, people, seed, churn, noise)
    frames = []
    for step in range(len(SCHEDULE)):
        changed = register.advance(step)
        if not snapshots:
            joined = np.flatnonzero(register.arrival == step)
            frames.append(register.rows(np.union1d(changed, joined), step))
        elif step % snapshots == 0:
            registered = np.flatnonzero((register.arrival <= step) & ~register.gone)
            frames.append(register.rows(registered, step))
    table = pl.concat(frames)
    if not snapshots:
        state = pl.struct(pl.exclude("observed", "age")).hash()
        table = table.sort("person", "observed").filter(state.ne_missing(state.shift()))
    table = table[register.rng.permutation(len(table))]
    entity = pl.Series(register.rng.permutation(people)[table["person"].to_numpy()])
    return table.select(
        pl.format("r{}", pl.int_range(pl.len())).alias("record_id"),
        pl.format("e{}", entity).alias("entity_id"),
        pl.exclude("person"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the data folder, which holds names/")
    parser.add_argument("people", type=int)
    parser.add_argument("out", type=Path, help="a .csv or .parquet file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--snapshots", type=int, default=0, metavar="STEP")
    parser.add_argument("--churn", type=float, default=1.0, help="scales how often people change")
    parser.add_argument("--noise", type=float, default=1.0, help="scales slips on forms")
    options = vars(parser.parse_args())
    out = options.pop("out")
    table = simulate(**options)
    write = table.write_csv if out.suffix == ".csv" else table.write_parquet
    write(out)
    print(f"{len(table):,} records of {table['entity_id'].n_unique():,} people in {out}")


if __name__ == "__main__":
    main()
