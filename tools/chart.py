#!/usr/bin/env python3
"""Prints docs/scores.svg from the tables of docs/performance.md: a bar for each score against
another library, with a line from the workload's lowest ratio to its highest."""

import math
import sys
from html import escape
from pathlib import Path
from typing import NamedTuple

DOCS = Path(__file__).parents[1] / "docs"
COLUMNS = ["Workload", "Type", "Peer", "Score", "Lowest", "Highest"]
WIDTH, LABEL_WIDTH, ROW_HEIGHT, TOP = 800, 390, 19, 44
TICKS = (0.25, 0.5, 1, 2, 4, 8)


class Score(NamedTuple):
    device: str
    label: str
    mean: float
    lowest: float
    highest: float


def read_scores(page: str) -> list[Score]:
    """Without those beside ourselves, and those that would leave the axis."""
    scores, device, header = [], "", [""]
    for line in page.splitlines():
        cells = [cell.strip().replace("`", "") for cell in line.strip("|").split("|")]
        if line.startswith("## "):
            device = line.removeprefix("## ")
        elif not line.startswith("|") or header == [""]:
            header = cells if line.startswith("|") else [""]
        elif header == COLUMNS and not line.startswith("|-") and "libclgemm" not in cells[2]:
            label = f"{cells[0]} ({cells[1]}) beside {cells[2]}"
            scores.append(Score(device, label, *map(float, cells[3:])))
    return [score for score in scores if score.highest <= TICKS[-1]]


def x_of(ratio: float) -> int:
    share = math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return round(LABEL_WIDTH + share * (WIDTH - LABEL_WIDTH - 50))


def text(x: int, y: int, words: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y + 4}" {attributes}>{escape(words)}</text>'


def draw_score(score: Score, y: int) -> str:
    left, right = sorted((x_of(1), x_of(score.mean)))
    colour = "#3b82c4" if score.mean >= 1 else "#e08a3c"
    return (
        text(20, y, score.label)
        + f'<rect x="{left}" y="{y - 6}" width="{right - left}" height="12" fill="{colour}"/>'
        + f'<path d="M{x_of(score.lowest)} {y}H{x_of(score.highest)}" stroke="#222"/>'
        + text(WIDTH - 40, y, f"{score.mean:.2f}")
    )


def draw(scores: list[Score]) -> str:
    parts, y, device = [], TOP - ROW_HEIGHT, ""
    for score in scores:
        if score.device != device:
            device, y = score.device, y + ROW_HEIGHT + 6
            parts.append(text(10, y, device, 'font-weight="bold"'))
        y += ROW_HEIGHT
        parts.append(draw_score(score, y))
    axis = [
        f'<path d="M{x_of(tick)} {TOP}V{y + 10}" stroke="{"#555" if tick == 1 else "#ddd"}"/>'
        + text(x_of(tick), TOP - 10, f"{tick}×", 'text-anchor="middle"')
        for tick in TICKS
    ]
    title = "Speed beside other libraries: geometric mean, and the range over each workload"
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 20}" '
            'font-family="sans-serif" font-size="12" fill="#222">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            text(10, 14, title, 'font-weight="bold"'),
            *axis,
            *parts,
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    sys.stdout.write(draw(read_scores((DOCS / "performance.md").read_text(encoding="utf-8"))))
