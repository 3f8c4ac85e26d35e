"""A small synthetic table of loans, for the docs and the pages. No row is a real person's."""

import csv
import io
import math
import random

from models.arrays import Json


def loans(count: int = 400) -> list[Json]:
    """Default grows likelier with the balance, and less likely with income and for students."""
    draw = random.Random(4).random
    rows = []
    for _ in range(count):
        student = draw() < 0.3
        balance = round(900 * (draw() + draw() + draw()) - 300 + 150 * student, 2)
        balance = max(balance, 0.0)
        income = round((12_000 + 14_000 * draw()) if student else (22_000 + 25_000 * (draw() + draw())))
        log_odds = -6.2 + 0.0048 * balance - 0.00002 * income - 0.9 * student
        default = draw() < 1 / (1 + math.exp(-log_odds))
        rows.append({"balance": balance, "income": income, "student": _word(student), "default": _word(default)})
    return rows


def loans_csv() -> str:
    rows, text = loans(), io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _word(truth: bool) -> str:
    return "Yes" if truth else "No"
