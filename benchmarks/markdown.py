"""Figures as Markdown tables, a row at a time."""


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells: object) -> None:
    texts = (f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)
