"""Invented people, for tests that need thousands of them."""

from functools import cache

import numpy as np
import polars as pl

import erstwhile


@cache
def _words(count, seed):
    rng = np.random.default_rng(seed)
    syllables = np.array([a + b for a in "BDFGHKLMNPRSTVZ" for b in "AEIOU"])
    words = {"".join(own) + "N" for own in rng.choice(syllables, (2 * count, 3))}
    return rng.permutation(sorted(words))[:count]


def words(rng, size, count, seed, skew=1.0):
    """From a list of `count`, in which the first few are far commoner than the rest."""
    chance = 1 / (np.arange(count) + 5.0) ** skew
    return rng.choice(_words(count, seed), size, p=chance / chance.sum())


def population(rng, size):
    return pl.DataFrame(
        {
            "entity_id": rng.permutation(size) + rng.integers(10**6) * 10**6,
            "given_name": words(rng, size, 600, 1),
            "surname": words(rng, size, 20_000, 2, 0.8),
            "birth_year": rng.integers(1820, 1880, size),
            "street": pl.Series(rng.integers(1, 999, size)).cast(str)
            + " "
            + pl.Series(words(rng, size, 3_000, 3, 0.3)),
            "city": words(rng, size, 60, 4),
        }
    )


def mistyped(rng, table, rate=0.05):
    def slip(text):
        at = rng.integers(1, len(text))
        return text[:at] + "Y" + text[at + 1 :] if rng.random() < rate else text

    return table.with_columns(pl.Series(c, map(slip, table[c])) for c in ("given_name", "surname"))


def moved(rng, table, share):
    elsewhere = population(rng, len(table))
    moves = pl.Series(rng.random(len(table)) < share)
    return table.with_columns(elsewhere[c].zip_with(moves, table[c]) for c in ("street", "city"))


def two_censuses(rng, size, recurring, moving=0.5):
    first = population(rng, size)
    again = moved(rng, first.head(int(size * recurring)), moving)
    second = pl.concat([again, population(rng, size - len(again))])
    return mistyped(rng, pl.concat([first.with_columns(year=1890), second.with_columns(year=1900)]))


def measured(table, **options):
    """The result, its precision and its recall."""
    result = erstwhile.link(table.drop("entity_id"), **options)
    return result, *scores(table, result.table["person_id"])


def scores(table, people):
    found = table.select("entity_id", person_id=people)
    return erstwhile.evaluate(found, label="entity_id").select("precision", "recall").row(0)
