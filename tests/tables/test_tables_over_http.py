"""What a user sees of the reader, through a real server."""

import io
import json

import polars as pl
import pytest

from tests.support.calls import post_table, post_train, predict, refused, succeeded, train
from tests.support.reading import xlsx

QUICK = {"algorithm": "linear", "folds": 0}
ZONES = {"01234": 0, "75001": 100}
FLATS = [(1000.5 + 37 * at, list(ZONES)[at % 2], at % 5 / 100) for at in range(12)]
FRENCH = "Ventes, 2024\r\n\r\naire;zone;taux;prix €\r\n" + "".join(
    f"{area:_.1f};{zone};{rate:.0%};{2 * area + ZONES[zone] + 1000 * rate:.2f} €\r\n".replace(
        ".", ","
    ).replace("_", " ")
    for area, zone, rate in FLATS
)


@pytest.fixture(scope="module")
def flats(api):
    """Price is 2 * area + 1000 * rate, and 100 more in zone 75001."""
    train(api, "french-flats", FRENCH.encode("cp1252"), target="prix €", **QUICK)
    return "french-flats"


def profile(api, data, **options):
    return succeeded(post_table(api, "/datasets", data, **options), 201)


@pytest.mark.parametrize(
    "sent",
    [
        b"aire;zone;taux\n1.250;01234;5%\n",
        b"TAUX,Zone,aire\n0.05,01234,1250\n",
        [{"aire": 1250, "zone": "01234", "taux": 0.05}],
        [{"aire": "1 250,0", "zone": "01234", "taux": "5 %"}],
        xlsx([["aire", "zone", "taux"], [1250, "01234", (0.05, "0%")]]),
    ],
    ids=["french", "english", "json", "json text", "xlsx"],
)
def test_a_french_export_trains_a_model_for_every_format(api, flats, sent):
    reply = predict(api, flats, sent)
    assert (reply["predictions"], reply["warnings"]) == ([pytest.approx(2550)], [])


def test_a_csv_reply_opens_in_the_same_excel(api, flats):
    sent = "réf;aire;zone;taux\r\n=A1;1200,25;75001;0\r\n".encode("cp1252")
    reply = api.post(f"/models/{flats}/predict?keep=réf", content=sent, headers={"Accept": "text/csv"})
    assert reply.content.startswith("réf;".encode("utf-8-sig"))
    table = pl.read_csv(io.BytesIO(reply.content), separator=";", decimal_comma=True)
    assert table.rows() == [("'=A1", pytest.approx(2500.5))]


@pytest.mark.parametrize("cell", ["true", '"1_0"', "NaN", "1e999", '"\\ud800"', "[1]"])
def test_what_is_no_number_is_refused(api, flats, cell):
    body = f'{{"rows": [{{"aire": {cell}, "zone": "01234", "taux": 0}}]}}'
    refused(post_table(api, f"/models/{flats}/predict", body.encode()), 422)


def test_many_bad_cells_give_the_first_ten_and_a_count(api, flats):
    rows = [{"aire": "x" * 500, "zone": "01234", "taux": "y"}] * 5000
    response = post_table(api, f"/models/{flats}/predict", rows)
    problem = refused(response, 422, "invalid_cells")
    assert [error["row"] for error in problem["errors"]] == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    assert "10000 cells" in problem["detail"]
    assert len(response.content) < 3000


@pytest.mark.parametrize("sent", [[], b"aire;zone;taux\n"])
def test_an_empty_batch_gives_an_empty_list(api, flats, sent):
    assert predict(api, flats, sent)["predictions"] == []


def test_levels_and_dates_are_read_at_predict_as_in_training(api, name):
    data = "day,size,y\n" + "".join(
        f"{day:02}/04/2024,{7 + day % 2},{10 * (day % 2)}\n" for day in range(1, 29)
    )
    train(api, name, data.encode(), target="y", types={"size": "category"}, **QUICK)
    reply = predict(api, name, [{"day": "05/04/2024", "size": size} for size in (8, 8.0, "8")])
    assert reply["predictions"] == predict(api, name, [{"day": "2024-04-05", "size": "8"}] * 3)["predictions"]
    assert reply["warnings"] == []


@pytest.mark.parametrize(
    ("data", "option", "settled"),
    [
        ('x,y\n"1,250",1\n', "decimal", ","),
        ("x,y\n03/04/2024,1\n", "date_format", "%d/%m/%Y"),
        ("x;y\n" + "".join(f"{x};1\n" for x in [*range(13), "-200", "-200,0", "-200"]), "missing", ""),
        ("x,y\n10,1\n11,2\n12O,3\n", "missing", "12O"),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(api, name, data, option, settled):
    problem = refused(post_train(api, name, data.encode(), target="y"), 422)
    assert f"`{option}" in problem["detail"]
    assert problem["errors"][0]["column"] == "x"
    assert profile(api, data.encode(), **{option: settled})["columns"][0]["type"] != "category"


REAL = {
    "Advertising.csv": (200, "Sales", {}),
    "Auto.csv": (397, "mpg", {"category": 1}),
    "Hitters.csv": (322, "Salary", {"category": 3}),
    "abalone.csv": (4177, "column_9", {"category": 1}),
    "Concrete_Data.csv": (1030, None, {}),
    "ENB2012_data.xlsx": (768, "Y1", {}),
    "housing.csv": (20640, "median_house_value", {"category": 1}),
    "diamonds.csv": (53940, "price", {"category": 3}),
    "winequality-red.csv": (1599, "quality", {}),
    "SeoulBikeData.csv": (8760, "Rented Bike Count", {"category": 3, "datetime": 1}),
    "gasoline.csv": (60, "octane", {}),
    "stackloss.csv": (21, "stack.loss", {}),
    "engel.csv": (235, "foodexp", {}),
}


@pytest.mark.parametrize("file", REAL)
def test_a_public_file_trains_and_can_be_posted_back(api, name, reference_data, file):
    data, (row_count, target, others) = (reference_data / "real" / file).read_bytes(), REAL[file]
    dataset = profile(api, data)
    types = [column["type"] for column in dataset["columns"] if column["type"] != "number"]
    assert (dataset["row_count"], {kind: types.count(kind) for kind in types}) == (row_count, others)
    train(api, name, data, target=target or dataset["columns"][-1]["name"], **QUICK)
    assert len(predict(api, name, data)["predictions"]) == row_count


def test_csv_spectrum(api, reference_data):
    files = sorted((reference_data / "csv" / "csvs").iterdir())
    assert len(files) == 11
    for file in files:
        expected = json.loads((reference_data / "csv" / "json" / f"{file.stem}.json").read_text())
        dataset = profile(api, file.read_bytes(), types=dict.fromkeys(expected[0], "category"))
        assert dataset["row_count"] == len(expected)
        assert {
            column["name"]: {each["level"] for each in column["levels"]} for column in dataset["columns"]
        } == {key: {row[key] for row in expected} - {""} for key in expected[0]}
