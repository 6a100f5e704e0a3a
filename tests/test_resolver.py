"""The search for people, against every division of a few records."""

from functools import cache

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from erstwhile.dataset import Dataset
from erstwhile.default import fit
from erstwhile.default.reasons import give_reasons
from erstwhile.default.search import divide_into_people
from erstwhile.default.weighing import Weighed, weigh_pairs
from erstwhile.linkage.constraints import constrain
from erstwhile.linkage.pairs import Pairs
from erstwhile.read.tables import read_tables
from erstwhile.records.align import align
from erstwhile.records.encode import encode

RECORD = st.tuples(
    st.sampled_from([2000, 2004, 2008]),
    st.sampled_from(["Odile", "Odila", "O", "Thea"]),
    st.sampled_from(["Marchbank", "Marchbanks", "Prowse"]),
    st.sampled_from(["1960", "1961", "1990", None]),
    st.sampled_from(["4 Quarry Ln", "9 Mill St"]),
)


def divisions(records):
    if not records:
        yield []
        return
    for rest in divisions(records[1:]):
        yield [records[:1], *rest]
        for i, person in enumerate(rest):
            yield [*rest[:i], records[:1] + person, *rest[i + 1 :]]


@settings(max_examples=60)
@given(st.lists(RECORD, min_size=3, max_size=5, unique=True))
def test_no_division_is_much_likelier_than_the_one_found(rows):
    frame = pl.DataFrame(rows, ["year", "given", "surname", "birth_year", "street"], orient="row")
    dataset = Dataset.of(encode(align(read_tables(frame), {}, {}), None))
    model = fit(dataset, constraints := constrain(len(rows)))

    def joining(record, others):
        person = np.arange(len(rows), dtype=np.int32)
        person[list(others)] = others[0]
        pair = Pairs(*np.array([others[0], record], np.int32)[:, None]).in_order()
        return give_reasons(model, person, 0.5, pair).weight.sum()

    @cache
    def weight(records, choose):
        """Of each record against all that came before it, in the best or the worst order."""
        if len(records) == 1:
            return 0.0
        rests = [records[:i] + records[i + 1 :] for i in range(len(records))]
        return choose(
            [weight(r, choose) + joining(own, r) for own, r in zip(records, rests, strict=True)]
        )

    best = max(sum(weight(part, min) for part in own) for own in divisions(tuple(range(len(rows)))))
    data, scorer = model.view(np.arange(len(rows)))
    pairs = Pairs(*np.array(np.triu_indices(len(rows), 1), np.int32))
    weighed = Weighed(pairs, weigh_pairs(data, scorer, pairs)[0])
    person = divide_into_people(data, scorer, weighed, constraints, 0.0).person
    found = sum(weight(tuple(np.flatnonzero(person == own)), max) for own in set(person))
    assert found > best - 0.1
