"""Every `python` block and every `erstwhile` line of an `sh` block runs, page by page."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from erstwhile.cli import main

ROOT = Path(__file__).parents[1]
_BLOCK = re.compile(r"^```(python|sh|toml|csv)(?: title=\"(\S+)\")?\n(.*?)^```", re.M | re.S)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if re.search("^(```python|erstwhile [a-z]+ .*--)", page.read_text(encoding="utf-8"), re.M)
    and _BLOCK.search(page.read_text(encoding="utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, labelled):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    labelled.write_csv("labelled.csv")
    labelled.drop("entity_id").write_csv("voters.csv")
    scope = {}
    for language, name, code in _BLOCK.findall(page.read_text(encoding="utf-8")):
        if name:
            Path(name).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, scope)
        elif language == "sh":
            for line in re.findall("^erstwhile .*", code.replace("\\\n", ""), re.M):
                monkeypatch.setattr(sys, "argv", shlex.split(line, comments=True))
                with pytest.raises(SystemExit) as stopped:
                    main()
                assert stopped.value.code == 0, line
