"""Family trees to measure with: simulated ones, and damaged or renumbered copies of any."""

import random
import re
from pathlib import Path

import numpy as np

from benchmarks.simulate_voters import Names

_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]


def renumbered(gedcom: bytes) -> bytes:
    return re.sub(rb"@([A-Za-z]+\d+)@", rb"@COPY\1@", gedcom)


def damaged(gedcom: str, seed: int) -> str:
    """As independent research might be: a third of dates and places dropped, a third of the other
    dates cut to the year, and a fifth of names abbreviated and a tenth misspelt."""
    chance, kept = random.Random(seed), []
    for line in gedcom.splitlines():
        if line.startswith(("2 GIVN", "2 SURN")):
            continue
        if line.startswith(("2 DATE", "2 PLAC")) and chance.random() < 1 / 3:
            continue
        if line.startswith("2 DATE") and chance.random() < 1 / 2:
            line = re.sub(r"(?i)(\d\d? )?\b[A-Z]{3} (\d{4})$", r"\2", line)
        if line.startswith("1 NAME") and chance.random() < 0.2:
            line = re.sub(r"(?<=1 NAME )(\w)\w+( \w)?\w*", r"\1.\2", line)
        if line.startswith("1 NAME") and chance.random() < 0.1:
            line = re.sub(r"(/\w\w)\w", rf"\g<1>{chance.choice('aeiouy')}", line)
        kept.append(line)
    return "\n".join(kept) + "\n"


def simulated(data: Path, people: int, seed: int) -> str:
    """Generations of couples and their children, who marry one another."""
    rng = np.random.default_rng(seed)
    names = Names(data / "names", rng, people)
    sex = rng.integers(2, size=people)
    given, surname = names.given(sex, np.full(people, 1930)), names.surname(people)
    towns = names.surname(people // 50 + 5)
    born, links, families = rng.integers(1700, 1720, people), [[] for _ in range(people)], []
    single: list[list[int]] = [[], []]
    count = 0
    while count < people:
        if count < people // 6 or not all(single):
            children = [count]
        else:
            wife, husband = (own.pop(rng.integers(min(len(own), 200))) for own in single)
            children = list(range(count, min(count + rng.integers(1, 6), people)))
            xref = f"@F{len(families)}@"
            families.append(
                f"0 {xref} FAM\n1 HUSB @I{husband}@\n1 WIFE @I{wife}@\n"
                + "".join(f"1 CHIL @I{child}@\n" for child in children)
            )
            links[wife].append(f"1 FAMS {xref}\n")
            links[husband].append(f"1 FAMS {xref}\n")
            for child in children:
                links[child].append(f"1 FAMC {xref}\n")
                surname[child], born[child] = surname[husband], born[wife] + rng.integers(20, 40)
        for child in children:
            single[sex[child]].append(child)
        count += len(children)

    def event(tag: str, year: int) -> str:
        date = f"{rng.integers(1, 29)} {_MONTHS[rng.integers(12)]} {year}"
        return f"1 {tag}\n2 DATE {date}\n2 PLAC {towns[rng.integers(len(towns))]}\n"

    records = (
        f"0 @I{i}@ INDI\n1 NAME {given[i]} /{surname[i]}/\n1 SEX {'FM'[sex[i]]}\n"
        + event("BIRT", born[i])
        + event("DEAT", born[i] + rng.integers(45, 90))
        + "".join(links[i])
        for i in range(people)
    )
    return f"0 HEAD\n1 GEDC\n2 VERS 5.5.1\n1 CHAR UTF-8\n{''.join([*records, *families])}0 TRLR\n"
