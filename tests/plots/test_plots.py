"""Plots, read back as a browser would read them."""

from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from sklearn.svm import SVR

from ordinate.plots.partial_dependence import partial_dependence
from tests.support.calls import refused, train
from tests.support.fitted import EVERY_ALGORITHM, fit, shops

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
    assert {*levels[:3], "東京 !", "<b>$a$", "$y$"} <= set(texts(api, name, "effect", feature="<b>$a$"))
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
    assert np.abs(
        dependence.y - np.interp(dependence.x, dependence.grid, dependence.curve)
    ).max() == pytest.approx(dependence.band.half_width)
