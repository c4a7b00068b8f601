"""Results as Markdown, for the pages of the docs that the benchmarks write."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    text = "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)
    return re.sub(r"(?<=[ (])-(?=\d)", "−", text)


def publish(page, part, text):
    """Print `text`, and put it between the page's two markers for that part."""
    print(text, end="\n\n", flush=True)
    path, marker = DOCS / page, f"<!-- {part} -->"
    before, _, after = path.read_text(encoding="utf-8").split(marker)
    path.write_text(f"{before}{marker}\n{text}\n{marker}{after}", encoding="utf-8")
