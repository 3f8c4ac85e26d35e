"""Steps that the browser tests share."""

from tests.service.pages.documents import TWICE


def csv_text(table, separator=","):
    lines = [table, *zip(*table.values(), strict=True)]
    return "".join(separator.join(map(str, line)) + "\n" for line in lines)


TABLE = csv_text({"x": TWICE["x"], "y": TWICE["y"]})


def file(name, content):
    return {"name": name, "mimeType": "", "buffer": content if isinstance(content, bytes) else content.encode()}


def drop(page, selector, name, content):
    """Drop a file on an element. Gives whether the page kept the browser from opening it."""
    script = """(target, [name, content]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([content], name));
        return !target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }"""
    return page.locator(selector).evaluate(script, [name, content])


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def train_as_logistic(page):
    page.get_by_label("Algorithm").select_option("logistic")
    press(page, "Train")
