"""The default method from end to end: learning and resolving, each improving the other."""

import numpy as np, time, os

from erstwhile.candidates.keys import choose_keys
from erstwhile.compare.pairs import comparable
from erstwhile.kernels import Array
from erstwhile.methods.default import expect
from erstwhile.methods.default.calibrate import calibrate
from erstwhile.methods.default.maximise import fit_fields, fit_turnover
from erstwhile.methods.default.model import Ideas, prior_model
from erstwhile.methods.default.rarity import choose_parents, count_shares
from erstwhile.methods.default.score import build_scorer, sightings
from erstwhile.methods.default.survivors import find_survivors, pair_weights, STATS
from erstwhile.methods.default.turnover import find_waves, prior_turnover
from erstwhile.records.encode import Records, mix
from erstwhile.records.fields import Kind
from erstwhile.resolve.confidence import Linkage, decide
from erstwhile.resolve.constraints import constrain
from erstwhile.resolve.search import divide_into_people

def E(k,d): return type(d)(os.environ.get(k,d))
def link_records(records: Records, ideas=Ideas(), watch=lambda *a: None):
    count = len(records)
    data, waves = comparable(records), find_waves(records)
    seen = sightings(records, waves)
    model, turnover = prior_model(records.fields), prior_turnover(waves)
    people = np.arange(count, dtype=np.int32)
    constraints = constrain(count)
    given = records.codes[records.find(Kind.GIVEN)]
    hashed = np.where(given < 0, records.fingerprint, mix(np.uint64(7), records.vocabulary.values["hash"][given]))
    sample = hashed % np.uint64(1 << 16) < (1 << 16) * E("SAMPLE",60000) / count
    watch("setup")
    count_shares(records, data, people, model)
    calibrate(data, people, model)
    scorer = build_scorer(records, seen, model, turnover, ideas)
    watch("shares")
    keys = choose_keys(records, np.arange(count))
    watch("keys")
    STATS[0]=0
    pairs = find_survivors(data, scorer, keys, E("B",12), sample)
    watch(f"pairs {keys.values.shape} {keys.roots} {STATS[0]} {len(pairs.later)}", None, pairs)
    R=E("R",3)
    for round in range(R+1):
        if round:
            if round==1 or E("RECOUNT",1):
                count_shares(records, data, people, model)
                if round<=E("PAR",1):
                    heads = np.flatnonzero(people == np.arange(count))
                    choose_parents(records, data, heads[:: len(heads) // 20_000 + 1], model)
                    count_shares(records, data, people, model)
                calibrate(data, people, model)
            watch("recount")
            scorer = build_scorer(records, seen, model, turnover, ideas)
            steps = expect.find_steps(data, scorer, pairs, people, sample)
            for _ in range(E("IT",6)):
                odds = expect.step_odds(scorer, steps)
                chances = expect.link_chances(scorer, steps, odds)
                counts = expect.expected_counts(scorer, steps, odds, chances, sample)
                fit_fields(model, counts, ideas)
                turnover = fit_turnover(waves, steps, chances, counts, people, sample)
                scorer = build_scorer(records, seen, model, turnover, ideas)
            watch(f"learn {len(steps.last)}")
            if round==E("AGAIN",0):
                pairs = find_survivors(data, scorer, keys, E("B",12), sample)
                watch(f"pairs {len(pairs.later)}", None, pairs)
        weight = pair_weights(data, scorer, pairs)
        live = weight > E("LIVE",-8.0)
        division = divide_into_people(data, scorer, pairs.where(live), weight[live], constraints, sweeps=8 if round==R else 0)
        people = division.person
        watch(f"resolve {live.sum()}", people)
    linkage = decide(division, pairs.where(live), E("T",0.5))
    return linkage, locals()
