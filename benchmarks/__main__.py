"""Measure erstwhile: accuracy, confidence, speed and memory.

    python -m benchmarks DATA [PART ...]

DATA is the folder of public tables. The figures come out as Markdown.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import accuracy, features, files, personas, register, scale, sizing, speed, variants

PARTS = {
    "accuracy": accuracy.against_splink,
    "unseen": accuracy.on_unseen_tables,
    "reliability": accuracy.reliability,
    "variants": variants.nothing_simpler_wins,
    "speed": speed.against_splink,
    "personas": personas.accuracy,
    "features": features.speed,
    "file-speed": files.speed,
    "register": register.bars,
    "scale": scale.growth,
    "state": scale.state,
    "cluster": sizing.by_stage,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="part", help=", ".join(PARTS))
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no part is called {unknown.pop()}: choose from {', '.join(PARTS)}")
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts or PARTS:
            print(f"\n## {part.capitalize()}")
            PARTS[part](options.data, Path(folder))


main()
