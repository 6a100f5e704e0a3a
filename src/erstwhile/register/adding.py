"""Adding files to a register."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from erstwhile.default.storage import as_document
from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Array
from erstwhile.linkage.decisions import Decisions
from erstwhile.read.tables import TableSource, unused_table_name
from erstwhile.records.align import together
from erstwhile.records.layout import Layout, is_genealogy, name_records
from erstwhile.records.roles import REPEATABLE
from erstwhile.records.timeline import observed_dates
from erstwhile.register import archive
from erstwhile.register.archive import File
from erstwhile.register.decisions import Decided
from erstwhile.register.index import build_index, lasting_settings
from erstwhile.register.state import State
from erstwhile.register.store import Database, one
from erstwhile.run.dispatch import choose_method, known_model
from erstwhile.run.files import Inputs, read_inputs
from erstwhile.run.progress import Reporter
from erstwhile.run.settings import Settings, align_as_stated, stated_roles
from erstwhile.write.summary import count_of, describe_roles, describe_sizes

_READING, _LINKING = ("missing", "day_first"), ("threshold", "one_per_source")
"""The settings that last."""
_REFUSED = ("odds", "temporal", "memory", "work_dir", "cluster")


def read_additions(source: TableSource, settings: Settings) -> Inputs:
    refused = [name.replace("_", "-") for name in _REFUSED if settings.get(name)]
    if refused or settings.get("method", "default") != "default":
        raise ErstwhileError(
            "A register links by the default method, in memory: "
            f"leave out the setting {[*refused, 'method'][0]}."
        )
    choose_method(settings, False)
    is_sheet_alone = "decisions" in settings and isinstance(source, list | tuple) and not source
    return read_inputs(None if is_sheet_alone else source, settings)


def add_files(
    db: Database, before: State | None, inputs: Inputs, settings: Settings, reporter: Reporter
) -> tuple[State | None, str]:
    files = archive.stored_files(db)
    lasting = lasting_settings(files)
    given: dict[str, Any] = {name: own for name, own in lasting.items() if name in _READING}
    given |= {name: own for name, own in settings.items() if name in (*_READING, *_LINKING)}
    said = [f"Warning: {warning}" for table in inputs.tables for warning in table.warnings]

    digests, layouts = {file.digest: file.name for file in files}, {}
    for layout in _laid_out(files, inputs, {**settings, **given}):  # type: ignore[typeddict-item]
        digest = archive.digest_of(layout)
        if digest in digests:
            said.append(f"{layout.table.name} is in the register already, as {digests[digest]}.")
            continue
        digests[digest] = unused_table_name(layout.table.name, digests.values())
        layouts[digest] = replace(layout, table=replace(layout.table, name=digests[digest]))
    if not layouts and not inputs.decisions:
        return before, "\n".join([*said, "Nothing was changed."])

    fresh = name_records(list(layouts.values()))
    if not all(is_genealogy(layout.table) for layout in fresh):
        reporter.say(describe_roles(together(fresh).column_roles))
    reporter.stage("Storing")
    stated = stated_roles(settings, [*inputs.tables, *inputs.training])
    for digest, layout in zip(layouts, fresh, strict=True):
        observed = observed_dates(together([layout]), given.get("day_first"))
        own = [*stated, *archive.stated_columns(files, layout.table)]
        archive.store_file(db, archive.with_unused_ids(db, layout), digest, observed, own, given)

    reporter.stage("Cleaning")
    if (index := build_index(db, before.index if before else None, fresh, saves=True)) is None:
        raise ErstwhileError("The register holds no records to decide on: add a file first.")
    everything = [*inputs.tables, *inputs.training]
    training = align_as_stated(inputs.training, settings, everything) if inputs.training else None
    if fresh and (known := known_model(training, settings, index.records, reporter)):
        given["known"] = {"model": as_document(known), "frozen": training is None}
        index.files[-1] = archive.with_settings(db, index.files[-1], given)

    is_new = index.numbers > (files[-1].records[1] if files else 0)
    is_due = is_new | any(index.settings.get(n) != lasting.get(n) for n in (*_LINKING, "known"))
    is_due[index.place[_decide(db, inputs.decisions)]] = True
    state = State(db, index, before.people if before else None)
    names = ", ".join(layout.table.name for layout in fresh)
    change = state.link(is_due, f"add {names or 'decisions'}", reporter)
    if fresh:
        people = count_of(change.new_people, "new person", "new people")
        said.append(f"Added {count_of(is_new.sum(), 'record')} from {names}, with {people}.")
    sizes = describe_sizes(np.bincount(state.linkage.person))
    return state, "\n".join([*said, f"The register holds {sizes}{change.logged()}"])


def _laid_out(files: Sequence[File], inputs: Inputs, settings: Settings) -> Iterator[Layout]:
    everything = [*inputs.tables, *inputs.training]
    stated = stated_roles(settings, everything)
    for table in inputs.tables:
        taken = {role for column, role in stated.items() if column in table.columns} - REPEATABLE
        lasting = archive.lasting_roles(files, table)
        roles = {column: role for column, role in lasting.items() if role not in taken} | stated
        yield align_as_stated([table], {**settings, "roles": roles}, everything).layouts[0]


def _decide(db: Database, sheets: Sequence[Decisions]) -> Array:
    """Store the decisions, and give the numbers of their records."""

    def numbers(ids: pl.Series) -> Array:
        query = "SELECT record FROM records WHERE record_id = ?"
        return np.array([one(db, query, own) or -1 for own in ids], np.int64)

    decided, records = Decided(db), []
    for sheet in sheets:
        ends = sheet.found_in(numbers, one(db, "SELECT record_id FROM records"))
        for row, (a, b), same in zip(sheet.rows, ends.tolist(), sheet.is_same, strict=True):
            try:
                records += [a, b] * decided.add(a, b, bool(same))
            except ErstwhileError as error:
                raise ErstwhileError(f"{sheet.table.row_name(row)}: {error}") from None
    return np.array(records, np.int64)
