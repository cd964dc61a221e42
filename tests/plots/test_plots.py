"""Plots, read back as a browser would read them."""

import re
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import permutations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from matplotlib.text import Text
from sklearn.svm import SVR
from statsmodels.api import OLS, add_constant

from ordinate.plots import draw
from ordinate.plots.diagnostics import least_squares_residuals
from ordinate.plots.partial_dependence import partial_dependence
from tests.support.calls import refused, train
from tests.support.fitted import EVERY_ALGORITHM, algorithm_of, fit, shops

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")

SVG = "{http://www.w3.org/2000/svg}"
X = np.linspace(0, 5, 80)
CURVE = {"x": X, "y": np.sin(X) + np.random.default_rng(0).normal(0, 0.2, 80)}


@pytest.fixture(scope="module", autouse=True)
def _models(api):
    for fields in EVERY_ALGORITHM:
        train(api, f"drawn-{fields['algorithm']}", shops(), target=["y", "z"], **fields)


def picture(api, name, kind, **query):
    response = api.get(f"/models/{name}/plots/{kind}.svg", params=query)
    assert response.status_code == 200, response.text
    return ElementTree.fromstring(response.content)


def texts(api, name, kind, **query):
    return [element.text for element in picture(api, name, kind, **query).iter(f"{SVG}text")]


@pytest.mark.parametrize(
    ("algorithm", "kind", "query", "expected"),
    [
        ("linear", "fit", {}, {"Actual y", "Predicted y"}),
        ("svr", "residuals", {"target": "Z"}, {"Predicted z", "Actual minus predicted"}),
        ("linear", "qq", {"target": "z"}, {"Normal quantile", "Are the errors in z normal?"}),
        ("linear", "leverage", {}, {"Leverage", "Most influential"}),
        ("tree", "importance", {}, {"size", "staff", "region", "opened"}),
        ("linear", "effect", {"feature": "region"}, {"north", "south", "west", "90% interval"}),
        ("svr", "effect", {"feature": "staff", "target": "z"}, {"Epsilon tube", "Support vectors"}),
        ("tree", "effect", {"feature": "opened"}, {"opened", "2021"}),
    ],
)
def test_each_plot_speaks_in_the_users_names(api, algorithm, kind, query, expected):
    assert expected <= set(texts(api, f"drawn-{algorithm}", kind, **query))


def test_a_png_is_a_picture(api):
    image = imread(BytesIO(api.get("/models/drawn-tree/plots/fit.png").content))
    assert image.shape[1] >= 800
    assert image.std() > 0.05


@pytest.mark.parametrize(("query", "boxes"), [({}, 15), ({"depth": 1}, 3)])
def test_a_tree_is_drawn_to_its_depth(api, query, boxes):
    words = texts(api, "drawn-tree", "tree", **query)
    assert words.count("yes") + words.count("no") == boxes - 1
    assert any(word.endswith("150 rows") for word in words)


@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("drawn-linear/plots/tree.svg", "effect"),
        ("drawn-tree/plots/leverage.svg", "least squares"),
        ("drawn-tree/plots/tree.svg?depth=50", "depth"),
        ("drawn-tree/plots/effect.svg?feature=height", "'size'"),
        ("drawn-tree/plots/fit.svg?target=size", "'y', 'z'"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_what_can(api, path, hint):
    assert hint in refused(api.get(f"/models/{path}"), 422)["detail"]


def test_users_text_stays_text(api, name):
    levels = ["$x$", "<script>", r"$\frac{$", "東京\x07!"]
    table = {"<b>$a$": levels * 10, "$y$": [1, 2, 3, 4] * 10}
    train(api, name, table, target="$y$", algorithm="tree", params={}, folds=0)
    assert {*levels[:3], "東京 !", "How $y$ changes with <b>$a$", "$y$"} <= set(
        texts(api, name, "effect", feature="<b>$a$")
    )
    for kind in ("fit", "importance", "tree"):
        assert not {f"{SVG}script", f"{SVG}b"} & {element.tag for element in picture(api, name, kind).iter()}
    assert api.get(f"/models/{name}/plots/tree.png").status_code == 200


def test_plots_drawn_at_once_are_the_same_as_one_drawn_alone(api):
    with ThreadPoolExecutor(4) as pool:
        images = set(pool.map(lambda _: api.get("/models/drawn-svr/plots/fit.svg").content, range(4)))
    assert images == {api.get("/models/drawn-svr/plots/fit.svg").content}


def test_the_effect_of_a_lone_feature_is_the_data_the_curve_and_the_tube():
    params = {"C": 3, "gamma": 0.5, "epsilon": 0.25}
    dependence = partial_dependence(fit(CURVE, algorithm="svr", params=params | {"scale": False}), 0, 0)
    reference = SVR(**params).fit(X[:, None], CURVE["y"])
    assert dependence.y == pytest.approx(CURVE["y"])
    assert dependence.curve == pytest.approx(reference.predict(dependence.grid[:, None]), abs=0.01)
    assert np.flatnonzero(dependence.support_vectors).tolist() == reference.support_.tolist()


def test_the_narrowest_band_touches_the_data_and_holds_it():
    dependence = partial_dependence(fit(CURVE, algorithm="linear", params={"loss": "max", "degree": 3}), 0, 0)
    errors = dependence.y - np.interp(dependence.x, dependence.grid, dependence.curve)
    assert dependence.band.upper - dependence.curve == pytest.approx(np.abs(errors).max())


def test_leverages_and_residuals_are_those_of_statsmodels():
    weights = 1.0 + np.arange(len(X)) % 3
    found = least_squares_residuals(fit(CURVE | {"w": weights}, algorithm="linear", weight="w"), 0)
    roots = np.sqrt(weights)
    influence = OLS(CURVE["y"] * roots, add_constant(X) * roots[:, None]).fit().get_influence()
    assert np.array(found) == pytest.approx(
        np.array([influence.resid_studentized_internal, influence.hat_matrix_diag])
    )


@pytest.mark.parametrize("fields", EVERY_ALGORITHM, ids=algorithm_of)
@pytest.mark.parametrize("kind", ["qq", "effect"])
def test_every_algorithm_can_be_drawn(api, fields, kind):
    assert any(" rows" in text for text in texts(api, f"drawn-{fields['algorithm']}", kind))


LONG = "Total floor area of the premises in square metres, WITH ALL STORAGE"
WIDE = "店舗の所在地域、都道府県および市区町村の分類名称とその他の区分"


@pytest.fixture(scope="module")
def wordy():
    table = shops()
    regions, y = [region + WIDE for region in table["region"]], table["y"] + 99 * (table["region"] == "west")
    columns = {LONG: table["size"], WIDE: regions, f"年間{WIDE}": y * 1_234}
    return fit(columns, f"年間{WIDE}", algorithm="tree", params={"max_depth": 2})


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("fit", {}),
        ("importance", {}),
        ("effect", {"feature": WIDE}),
        ("effect", {"feature": LONG}),
        ("tree", {}),
    ],
)
def test_on_a_phone_no_text_overprints_or_leaves_the_picture(wordy, kind, options, monkeypatch):
    drawn, draw_text = {}, Text.draw

    def record(text, renderer):
        draw_text(text, renderer)
        if text.get_visible() and text.get_text():
            drawn[id(text)] = text.get_text(), text.get_window_extent(renderer), text.figure.bbox.frozen()

    monkeypatch.setattr(Text, "draw", record)
    draw(wordy, kind, "png", width=320, **options)
    assert len(drawn) > 5
    for (first, box, picture), (second, other, _) in permutations(drawn.values(), 2):
        assert not box.padded(-2).overlaps(other.padded(-2)), (first, second)
        assert picture.count_contains(box.corners()) == 4, first


def test_a_tree_shortens_only_names(wordy):
    words = [
        element.text for element in ElementTree.fromstring(draw(wordy, "tree", "svg")).iter(f"{SVG}text")
    ]
    assert any(re.fullmatch(r"≤ \d\d\.\d+", word) for word in words)
    assert any(word.startswith("is not west") for word in words)
