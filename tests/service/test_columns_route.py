"""POST /columns, and the lines that faults in a file are told by."""

import pytest

from tests.servers import TINY, post, train

ROWS = [
    f"{row},${row}.50,01/{row % 12 + 1:02}/2024,{-999 if row < 3 else row},,{'no' if row % 3 else 'yes'}"
    for row in range(30)
]
FILE = "\n".join(["Loans", "", "id,price,seen,age,spare,late", *ROWS])


def upload(server, path, content, status=200, **fields):
    response = server.client.post(path, data=fields, files={"data": content.encode()})
    assert response.status_code == status, response.text
    return response.json()


def test_each_column_is_told_as_training_would_read_it(server):
    answer = upload(server, "/columns", FILE)
    assert (answer["rows"], answer["header"], answer["sheet"], answer["likely_target"]) == (30, 3, None, "late")
    assert [(line["name"], line["type"], line["reason"], line["gaps"]) for line in answer["columns"]] == [
        ("id", "number", "identifier", 0),
        ("price", "number", None, 0),
        ("seen", None, "invalid_data", 0),
        ("age", "number", None, 3),
        ("spare", None, "empty_column", 30),
        ("late", "category", None, 0),
    ]
    _, price, seen, age, _, late = answer["columns"]
    assert (price["values"][:2], age["notes"][0]["code"], late["classes"]) == (
        ["$0.50", "$1.50"],
        "gap_code",
        ["no", "yes"],
    )
    assert seen["detail"].startswith("Line 5, column 'seen'")
    assert upload(server, "/train", FILE, 422, name="columns", target="late")["detail"] == seen["detail"]


def test_the_fields_of_train_change_the_reading(server):
    fields = {"name": "columns", "target": "late", "date_order": "dmy", "exclude": "price", "categorical": "age"}
    lines = upload(server, "/columns", FILE, **fields)["columns"]
    assert [line["reason"] for line in lines] == ["identifier", "excluded", None, None, "empty_column", "target"]
    features = upload(server, "/train", FILE, 201, **fields, algorithm="null")["features"]
    used = [(line["name"], line["type"]) for line in lines if line["used"]]
    assert (
        used == [(feature["name"], feature["type"]) for feature in features] == [("seen", "date"), ("age", "category")]
    )


@pytest.mark.parametrize(
    ("data", "target"),
    [
        ({"Label": ["a", "b"], "z": [0, 1]}, "Label"),
        ({"sold": [0, 1], "size": [2.5, 3]}, None),
        ({"a": []}, None),
        ({"Sex": ["f", "m"], "SexCode": [1, 0]}, None),
    ],
)
def test_a_target_is_offered_only_where_it_is_plain(server, data, target):
    assert post(server.client, "/columns", data=data)["likely_target"] == target


def test_a_fault_of_the_whole_table_is_refused(server):
    assert "'header'" in upload(server, "/columns", "1.5,2.5\n3.5,4.5\n", 422)["detail"]
    assert upload(server, "/columns", "1.5,2.5\n3.5,4.5\n", header="false")["header"] is False
    post(server.client, "/columns", 422, data=7)


def test_faulty_cells_of_a_scored_file_have_their_line(server):
    train(server.client, "lines", TINY)
    content = "Title,\n\nx,y\n1,no\n\nmany,perhaps\n"
    (problem,) = upload(server, "/predict", content, model="lines", invalid="null")["problems"]
    assert (problem["row"], problem["line"]) == (1, 6)
    assert upload(server, "/predict", content, 422, model="lines")["detail"].startswith("Line 6, column 'x'")
    assert upload(server, "/metrics", content, 422, model="lines")["detail"].startswith("Line 6, column 'y'")
