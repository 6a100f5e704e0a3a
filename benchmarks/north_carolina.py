"""Simulated voters in the three layouts of North Carolina's files, at their full width.

Districts follow the address and are redrawn now and then. Whoever moves to another county gets a
new registration number, and their old row stays in later files as removed.
"""

import zipfile
from pathlib import Path

import polars as pl

_DISTRICTS = str.split(
    "precinct municipality ward cong_dist super_court judic_dist nc_senate nc_house county_commiss "
    "township school_dist fire_dist water_dist sewer_dist sanit_dist rescue_dist munic_dist dist_1 "
    "dist_2 vtd"
)
_MAIL = "mail_addr1 mail_addr2 mail_addr3 mail_addr4 mail_city mail_state mail_zipcode"
_STATUS = "status_cd voter_status_desc reason_cd voter_status_reason_desc"
_BOTH = " ".join(f"{district}_abbrv {district}_desc" for district in _DISTRICTS)
_FEWER = " ".join(
    f"{district}_abbrv" + f" {district}_desc" * (not 3 <= i <= 7)
    for i, district in enumerate(_DISTRICTS)
)
LAYOUTS = {
    "snapshot": f"snapshot_dt county_id county_desc voter_reg_num ncid {_STATUS} absent_ind "
    "name_prefx_cd last_name first_name midl_name name_sufx_cd house_num half_code street_dir "
    "street_name street_type_cd street_sufx_cd unit_designator unit_num res_city_desc state_cd "
    f"zip_code {_MAIL} area_cd phone_num race_code race_desc ethnic_code ethnic_desc party_cd "
    f"party_desc sex_code sex age birth_place registr_dt {_BOTH} confidential_ind cancellation_dt "
    "load_dt age_group",
    "weekly until 2022": f"county_id county_desc voter_reg_num {_STATUS} absent_ind name_prefx_cd "
    "last_name first_name middle_name name_suffix_lbl res_street_address res_city_desc state_cd "
    f"zip_code {_MAIL} full_phone_number race_code ethnic_code party_cd gender_code birth_age "
    f"birth_state drivers_lic registr_dt {_FEWER} confidential_ind birth_year ncid",
    "weekly": "county_id county_desc voter_reg_num ncid last_name first_name middle_name "
    f"name_suffix_lbl {_STATUS} res_street_address res_city_desc state_cd zip_code {_MAIL} "
    "full_phone_number confidential_ind registr_dt race_code ethnic_code party_cd gender_code "
    "birth_year age_at_year_end birth_state drivers_lic "
    + _FEWER.replace("dist_2_abbrv dist_2_desc", ""),
}


def with_removed_rows(snapshots: pl.DataFrame) -> pl.DataFrame:
    """Each person's last row in every county that they have left, at every later date."""
    born = pl.col("observed").str.head(4).cast(pl.Int32) - pl.col("age").cast(pl.Int32)
    snapshots = snapshots.with_columns(born=born.min().over("entity_id"))
    last = snapshots.sort("observed").unique(
        ["entity_id", "city"], keep="last", maintain_order=True
    )
    later = snapshots.select("entity_id", "observed", "age")
    removed = last.drop("age").rename({"observed": "left"}).join(later, on="entity_id")
    removed = removed.filter(pl.col("observed") > pl.col("left")).drop("left")
    rows = [snapshots.with_columns(removed=False), removed.with_columns(removed=True)]
    return pl.concat(rows, how="diagonal").drop("record_id").sort("observed", maintain_order=True)


def full_width(voters: pl.DataFrame, layout: str) -> pl.DataFrame:
    """One date's rows of `with_removed_rows`."""

    def draw(count: int, seed: int, *by: str | pl.Expr) -> pl.Expr:
        return pl.concat_str(*by).hash(seed) % count

    def if_removed(removed: object, active: object) -> pl.Expr:
        return pl.when("removed").then(removed).otherwise(active)  # type: ignore[arg-type]

    def named(prefix: str, code: pl.Expr) -> pl.Expr:
        return prefix + code.cast(pl.String)

    def part(pattern: str) -> pl.Expr:
        return pl.col("street").str.extract(pattern)

    year, age = pl.col("observed").str.head(4).cast(pl.Int32), pl.col("age").cast(pl.Int32)
    is_hidden = pl.col("removed") & (layout != "snapshot")
    phone = pl.when(draw(3, 1, "entity_id") == 0).then(draw(9_000_000, 2, "entity_id") + 1_000_000)
    made = {
        "snapshot_dt load_dt": pl.col("observed"),
        "county_id": draw(100, 3, "city"),
        "county_desc": named("COUNTY ", draw(100, 3, "city")),
        "voter_reg_num": draw(10**9, 4, "entity_id", "city").cast(pl.String).str.zfill(12),
        "ncid": "AA" + pl.col("entity_id").str.slice(1),
        "status_cd": if_removed(pl.lit("R"), pl.lit("A")),
        "voter_status_desc": if_removed(pl.lit("REMOVED"), pl.lit("ACTIVE")),
        "reason_cd": if_removed(pl.lit("RL"), pl.lit("AV")),
        "voter_status_reason_desc": if_removed(pl.lit("MOVED FROM COUNTY"), pl.lit("VERIFIED")),
        "last_name": pl.col("last_name"),
        "first_name": pl.col("first_name"),
        "midl_name middle_name": pl.col("middle_name"),
        "name_sufx_cd name_suffix_lbl": pl.col("name_suffix"),
        "house_num": part(r"^(\d+)"),
        "street_name": part(r"^\d+ (\S+)"),
        "street_type_cd": part(r"^\d+ \S+ (\S+)"),
        "unit_num": part(r"#(\d+)"),
        "res_street_address": pl.when(is_hidden)
        .then(pl.lit("REMOVED"))
        .otherwise(pl.col("street").str.replace(" ", "  ") + " "),
        "res_city_desc": pl.when(~is_hidden).then("city"),
        "zip_code": pl.when(~is_hidden).then("zip"),
        "state_cd mail_state": pl.lit("NC"),
        "mail_addr1": pl.when(~is_hidden).then("street"),
        "mail_city": pl.when(~is_hidden).then("city"),
        "mail_zipcode": pl.when(~is_hidden).then("zip"),
        "area_cd": pl.when(phone.is_not_null()).then(336),
        "phone_num": phone,
        "full_phone_number": named("336", phone),
        **{
            f"{name}_{code}": named("C", draw(3, 5 + i, "entity_id"))
            for i, (name, code) in enumerate(
                [("race", "code"), ("ethnic", "code"), ("party", "cd")]
            )
        },
        **{
            f"{name}_desc": named("KIND ", draw(3, 5 + i, "entity_id"))
            for i, name in enumerate(["race", "ethnic", "party"])
        },
        "sex_code gender_code": pl.col("sex"),
        "sex": pl.col("sex").replace({"F": "FEMALE", "M": "MALE"}),
        "age birth_age age_at_year_end": age,
        "birth_year": pl.col("born"),
        "age_group": named("GROUP ", age // 20),
        "birth_place birth_state": named("S", draw(8, 8, "entity_id")),
        "registr_dt": pl.date(
            1990 + draw(20, 9, "entity_id", "city"), 1 + draw(12, 10, "entity_id", "city"), 15
        ).dt.strftime("%m/%d/%Y"),
        "drivers_lic confidential_ind": pl.lit("N"),
    }
    for i, district in enumerate(_DISTRICTS):
        area = "zip" if i % 2 else part(r"^\d+ (\S+)")
        code = pl.when(~is_hidden).then(draw(3 + 2 * i, 11 + i, area, (year + i) // 8))
        made |= {f"{district}_abbrv": code, f"{district}_desc": named(f"{district.upper()} ", code)}
    columns = {name: value for names, value in made.items() for name in names.split()}
    return voters.select(
        columns.get(name, pl.lit(" ")).cast(pl.String).alias(name)
        for name in LAYOUTS[layout].split()
    )


def write_download(voters: pl.DataFrame, layout: str, folder: Path) -> Path:
    """As the board serves it: tab-separated text in a zip. Only a snapshot's name has a date."""
    date = voters["observed"][0].replace("-", "")
    name = f"VR_Snapshot_{date}" if layout == "snapshot" else "ncvoter_Statewide"
    (folder / date).mkdir(parents=True, exist_ok=True)
    quoting = "never" if layout == "snapshot" else "always"
    text = (
        full_width(voters, layout)
        .fill_null(" ")
        .write_csv(separator="\t", line_terminator="\r\n", quote_style=quoting)
    )  # type: ignore[arg-type]
    with zipfile.ZipFile(
        folder / date / f"{name}.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr(
            f"{name}.txt", text.encode("utf-16-le" if layout == "snapshot" else "latin-1")
        )
    return folder / date / f"{name}.zip"
