"""Imports run one way, as docs/architecture.md says."""

import re
from pathlib import Path

import erstwhile

LAYERS = [
    "errors", "kernels", "parts",
    "read", "records", "compare", "linkage", "dataset", "blocking", "default", "baselines", "write",
    "evaluation", "run", "extraction", "snapshots", "temporal", "register", "cli",
    "__init__", "__main__",
]  # fmt: skip


def test_no_module_imports_from_a_later_layer():
    package = Path(erstwhile.__file__).parent
    for path in package.rglob("*.py"):
        own = path.relative_to(package).parts[0].removesuffix(".py")
        imports = r"^ *from erstwhile(?:\.| import )([a-z_]+)"
        for other in re.findall(imports, path.read_text(encoding="utf-8"), re.M):
            assert LAYERS.index(other) <= LAYERS.index(own), f"{path} imports {other}"
