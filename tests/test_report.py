import os
import re
import shutil
import subprocess

import polars as pl
import pytest
from conftest import table

import erstwhile

MARKUP = "</td><script>document.title='broken'</script><img src=x>"


def report(result, folder):
    result.write(report=folder / "report.html")
    return (folder / "report.html").read_text(encoding="utf-8")


def test_the_report_shows_the_run(linked, tmp_path):
    page = report(linked, tmp_path)
    assert f"<b>{linked.table['person_id'].n_unique():,}</b>" in page
    assert f"<b>{1 - linked.estimated_precision:.2%}</b>" in page
    assert f"Score {linked.table['score'].min():.3f}" in page
    assert "<h3>Family name" in page
    assert not re.search(r"(src|href)=|url\(", page)


def test_a_waterfall_adds_up(linked, tmp_path):
    waterfall = report(linked, tmp_path).split('waterfall">')[1].split("</table>")[0]
    *steps, total = map(float, re.findall(r">([+-]\d+\.\d\d)<", waterfall))
    assert len(steps) > 4
    assert sum(steps) == pytest.approx(total, abs=0.1)


@pytest.mark.parametrize("method", ["default", "odds", "none"])
@pytest.mark.parametrize("rows", [1, 2])
def test_any_method_reports_on_a_tiny_table(method, rows, tmp_path):
    rolls = table("name,born\nIda Ashgrove,1951-11-21\nIda Ashgrove,1951-11-21").head(rows)
    assert f"<b>{rows}</b><span>records" in report(erstwhile.link(rolls, method=method), tmp_path)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_markup_in_values_and_headers_stays_text_in_a_browser(voters, tmp_path):
    marked = voters.with_columns(pl.col("last_name") + MARKUP).rename({"city": MARKUP})
    report(erstwhile.link(marked, roles={MARKUP: "evidence"}), tmp_path)
    flags = "headless disable-gpu disable-background-networking disable-component-update dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "report.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
    assert "<title>Linkage report</title>" in shown
    assert "&lt;script&gt;" in shown
    assert not re.search("<script|<img", shown)
