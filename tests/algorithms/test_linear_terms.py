"""A study as a statistician would ask for it over HTTP, against statsmodels' formulas."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from tests.support.calls import ROOT, post_table, post_train, predict, refused, succeeded, train

CLAIMS = pd.read_csv(ROOT / "examples" / "claims.csv")
PLANS = ["basic", "standard", "premium"]
CLAIMS["grade"] = CLAIMS["plan"].map(PLANS.index)
CLAIMS["years"] = 1 + CLAIMS.index % 4
CLAIMS["office"] = CLAIMS.index % 25
LINEAR = {"target": "charges", "algorithm": "linear"}


def as_csv(table):
    return table.to_csv(index=False).encode()


def summary(api, name):
    found = succeeded(api.get(f"/models/{name}/summary"))
    return found | found["targets"][0]


def our_name(name):
    """A term as statsmodels names it, with its factors in any order."""
    name = re.sub(r"(?:C\()?(\w+)(?:, [^)]*\)\))?\[T\.(\w+)]", r"\1=\2", name)
    return frozenset(
        name.replace("np.", "").replace("Intercept", "intercept").replace("grade", "plan").split(":")
    )


def assert_as_statsmodels(equation, reference):
    ours = {frozenset(row["term"].split(":")): row for row in equation["coefficients"]}
    assert set(ours) == set(map(our_name, reference.params.index))
    found = [
        [ours[our_name(name)][field] for name in reference.params.index]
        for field in ("estimate", "std_error", "p")
    ]
    assert_allclose(found, [reference.params, reference.bse, reference.pvalues], rtol=1e-6, atol=1e-200)
    assert_allclose([equation["aic"], equation["f"]], [reference.aic, reference.fvalue], rtol=1e-6)


REGION = "C(region, Treatment('west'))"
STUDIES = {
    f"charges ~ age + smoker * bmi + {REGION}": {"interactions": ["smoker:bmi"]},
    f"charges ~ age * bmi + smoker * {REGION}": {"interactions": ["age:bmi", "smoker:region"]},
    f"charges ~ age + bmi + smoker + {REGION} + age:bmi + smoker:age:bmi": {
        "interactions": ["smoker:age:bmi"]
    },
    f"np.log(charges) ~ np.sqrt(age) + np.log(bmi) * smoker + {REGION}": {
        "interactions": ["smoker:bmi"],
        "transforms": {"charges": "log", "bmi": "log", "age": "sqrt"},
    },
    f"charges ~ age + bmi + smoker + {REGION} + grade": {
        "features": ["age", "bmi", "smoker", "region", "plan"],
        "order": {"plan": PLANS},
    },
}


@pytest.mark.parametrize("formula", STUDIES)
def test_terms_are_those_of_a_formula(api, name, formula):
    fields = {"features": ["age", "bmi", "smoker", "region"], "reference": {"region": "west"}} | STUDIES[
        formula
    ]
    train(api, name, as_csv(CLAIMS), covariance="classical", **LINEAR, **fields)
    equation, reference = summary(api, name), smf.ols(formula, CLAIMS).fit()
    assert_as_statsmodels(equation, reference)
    assert equation["reference_levels"] == {"smoker": "no", "region": "west"}
    assert equation["transform"] == ("log" if "log" in formula else "none")

    reply = predict(api, name, as_csv(CLAIMS[:20]), interval=0.9, interval_of="mean", explain=True)
    sums = [entry["base"] + sum(entry["contributions"].values()) for entry in reply["explanations"]]
    assert_allclose(sums, reply["predictions"])
    limits = reference.get_prediction(CLAIMS[:20]).conf_int(alpha=0.1).T
    if equation["transform"] == "log":
        limits = np.exp(limits) * reply["predictions"] / np.exp(reference.predict(CLAIMS[:20]).to_numpy())
    assert_allclose([reply["lower"], reply["upper"]], limits, rtol=1e-6)


def test_weights_groups_and_each_category_as_a_whole(api, name):
    fields = {"interactions": "smoker:region", "reference": {"region": "west"}, "weight": "years"}
    train(
        api, name, as_csv(CLAIMS), features=["age", "smoker", "region"], group_by="office", **LINEAR, **fields
    )
    model = smf.wls(f"charges ~ age + smoker * {REGION}", CLAIMS, weights=CLAIMS["years"])
    reference = model.fit(cov_type="cluster", cov_kwds={"groups": CLAIMS["office"]}, use_t=True)
    equation = summary(api, name)
    assert_as_statsmodels(equation, reference)
    tests = reference.wald_test_terms(scalar=True).table.loc[["smoker", REGION, f"smoker:{REGION}"]]
    found = {test["term"]: [test["f"], test["p"], test["df"]] for test in equation["category_tests"]}
    assert list(found) == ["smoker", "region", "smoker:region"]
    assert_allclose(
        list(found.values()), tests[["statistic", "pvalue", "df_constraint"]].astype(float), rtol=1e-6
    )


def test_rows_in_time_get_newey_west_errors_in_any_order(api, name):
    dated = CLAIMS.assign(day=pd.date_range("2020-01-01", periods=len(CLAIMS)))
    train(api, name, as_csv(dated.sample(frac=1, random_state=0)), features="bmi", order_by="day", **LINEAR)
    reference = smf.ols("charges ~ bmi", dated).fit(cov_type="HAC", cov_kwds={"maxlags": 5}, use_t=True)
    assert_as_statsmodels(summary(api, name), reference)


def test_an_influential_row_is_named_by_its_line(api, name):
    table = CLAIMS[["age", "bmi", "charges"]].copy()
    table.loc[3, "charges"], table.loc[40, ["bmi", "charges"]] = None, (90, 1)
    train(api, name, b"A title\n\n" + as_csv(table), **LINEAR)
    first = summary(api, name)["influential_rows"][0]
    assert (first["row"], first["line"]) == (40, 44)


def test_a_retraining_keeps_its_reference_levels_while_it_can(api, name):
    def reference_after(table):
        train(api, name, as_csv(table), features=["age", "region"], promote="always", **LINEAR)
        return summary(api, name)["reference_levels"]["region"]

    first = reference_after(CLAIMS)
    others = CLAIMS[CLAIMS["region"] != first]
    assert reference_after(pd.concat([others, CLAIMS[CLAIMS["region"] == first][:10]])) == first
    assert reference_after(others) != first


def test_an_order_places_a_level_that_training_lacked(api, name):
    table = {"quality": ["fair", "good", "ideal"] * 5, "y": [10, 20, 40] * 5}
    train(
        api, name, table, target="y", algorithm="linear", order={"quality": ["fair", "good", "fine", "ideal"]}
    )
    assert predict(api, name, {"quality": ["Fine", "odd"]})["predictions"] == pytest.approx([30, 70 / 3])


def test_a_log_of_zero_names_the_row_in_training_and_in_predicting(api, name):
    fields = {"features": ["age", "bmi"], "transforms": {"bmi": "log"}, **LINEAR}
    table = as_csv(CLAIMS.assign(bmi=CLAIMS["bmi"].mask(CLAIMS.index == 7, 0)))
    [entry] = refused(post_train(api, name, table, **fields), 422, "outside_domain")["errors"]
    assert (entry["row"], entry["line"], entry["column"]) == (7, 9, "bmi")
    train(api, name, as_csv(CLAIMS), **fields)
    [entry] = refused(post_table(api, f"/models/{name}/predict", table), 422, "outside_domain")["errors"]
    assert (entry["row"], entry["column"]) == (7, "bmi")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"interactions": "smoker:bmj"}, "Did you mean 'bmi'"),
        ({"interactions": "bmi:bmi"}, "two or three different"),
        ({"interactions": "bmi:charges"}, "not a feature"),
        ({"transforms": {"region": "log"}}, "was read as a category"),
        ({"reference": {"region": "moon"}}, "no level 'moon'"),
        ({"order": {"plan": PLANS[:2]}}, "lacks 'premium'"),
        ({"order": {"plan": [*PLANS, "Basic"]}}, "twice"),
        ({"covariance": "cluster"}, "group_by"),
    ],
)
def test_a_term_that_cannot_be_made_is_refused_with_the_cause(api, name, fields, cause):
    assert cause in refused(post_train(api, name, as_csv(CLAIMS), **LINEAR, **fields), 422)["detail"]


def test_auto_finds_the_interaction_and_keeps_the_equation(api, name):
    noise = np.random.default_rng(0).normal(0, 500, len(CLAIMS))
    charges = 5000 + 250 * CLAIMS["age"] + (CLAIMS["smoker"] == "yes") * 1400 * (CLAIMS["bmi"] - 20) + noise
    table = CLAIMS[["age", "bmi", "smoker", "region"]].assign(charges=charges)
    assert train(api, name, as_csv(table), target="charges")["algorithm"] == "linear"
    assert "bmi:smoker=yes" in [row["term"] for row in summary(api, name)["coefficients"]]
