"""Tables on a terminal."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

_CONTROL = r"[\p{Cc}\p{Cf}&&[^\u200c\u200d]]"


def print_table(table: "pl.DataFrame") -> None:
    """Without its empty columns, and without characters that would command the terminal."""
    import polars as pl

    columns = {
        "".join(filter(str.isprintable, column.name)): column.rename("")
        for column in table
        if column.null_count() < len(table)
    }
    with pl.Config(
        tbl_formatting="NOTHING",
        tbl_hide_dataframe_shape=True,
        tbl_hide_column_data_types=True,
        tbl_cell_numeric_alignment="RIGHT",
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=120,
        float_precision=4,
    ):
        text = pl.col(pl.String).str.replace_all(_CONTROL, " ").fill_null("")
        print(pl.DataFrame(columns).with_columns(text))
