"""A page as a tree to ask questions of, and tables whose right answers are arithmetic."""

from datetime import date, timedelta
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

from tests.servers import TINY

HTML = {"accept": "text/html"}
HOSTILE = ["<script>alert(1)</script>", "\"'><img src=x onerror=alert(1)>", r"$\frac{$ & {{7*7}}", "名\x01前"]

# Each of two folds is a copy of TINY, so every held-out score is 1/4 (x = 0) or 3/4 (x = 1).
TWICE = {"x": TINY["x"] * 2, "y": TINY["y"] * 2, "fold": [1] * 8 + [2] * 8}
BY_FOLD = {"fold_column": "fold"}

_VOID = {"meta", "link", "input", "img", "wbr"}


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.builder = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, {name: value or "" for name, value in attrs})
        if tag in _VOID:
            self.builder.end(tag)

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag

    def handle_data(self, data):
        self.builder.data(data)


def parse(response, status=200):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    parser = _Parser()
    parser.feed(response.text)
    return parser.builder.close()


def report(client, ref, **query):
    return parse(client.get(f"/models/{ref}/report", params=query))


def by_id(tree, name):
    return tree.find(f".//*[@id='{name}']")


def text(element):
    return " ".join("".join(element.itertext()).split())


def rows(element):
    return [[text(cell) for cell in row] for row in element.iterfind(".//tbody/tr")]


def figures(tree):
    return {figure.get("id") for figure in tree.iter("figure")}


def mixed(classes=2, count=60):
    """Two numbers and a category, none of which separates the classes."""
    return {
        "a": [i * 7 % 13 + i % classes for i in range(count)],
        "b": [i * 5 % 11 for i in range(count)],
        "c": ["pqr"[i // 7 % 3] for i in range(count)],
        "y": [f"k{i % classes}" for i in range(count)],
    }


def hostile_table():
    script, image, maths, control = HOSTILE
    table = mixed()
    return {
        script: table["a"],
        maths: table["b"],
        control: [HOSTILE["pqr".index(level)] for level in table["c"]],
        image: [HOSTILE[int(label[1])] for label in table["y"]],
    }


def long_named(classes):
    """Names that are too long for any plot, and differ only in the middle."""
    table = mixed(classes, 30 * classes)
    return {
        "average_monthly_spend_on_groceries_in_the_last_twelve_months": table["a"],
        "average_monthly_spend_on_gardening_in_the_last_twelve_months": table["b"],
        "site": [f"Regional distribution centre {i // 7 % 15} (northern division)" for i in range(30 * classes)],
        "y": [f"Customer complaint about delivery, kind {label}, escalated to a manager" for label in table["y"]],
    }


def dated(count=240):
    """Days over four years, on which `yes` grows likelier."""
    days = [str(date(2020, 1, 1) + timedelta(days=6 * i)) for i in range(count)]
    return {"day": days, "y": ["yes" if i * 37 % 100 < 10 + 80 * i / count else "no" for i in range(count)]}
