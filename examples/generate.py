"""Write the example tables. All are synthetic: `python examples/generate.py` gives the same bytes again."""

from pathlib import Path

import numpy as np
import polars as pl

REGION_EFFECTS = {"north": -120.0, "east": 0.0, "west": 60.0, "south": 240.0}
PLANS = ["basic", "standard", "premium"]


def sunglasses(towns: int = 200) -> pl.DataFrame:
    """Pairs sold in a year, by a town's mean age, population, yearly hours of sunshine and region."""
    random = np.random.default_rng(7)
    region = random.choice(list(REGION_EFFECTS), towns)
    age = random.normal(42, 5, towns).round(1)
    population = random.lognormal(10.4, 0.5, towns).round().astype(int)
    sunshine = (random.normal(1900, 250, towns) + 500 * (region == "south")).round().astype(int)
    effect = np.array([REGION_EFFECTS[name] for name in region])
    expected = 900 - 18 * age + 0.012 * population + 0.35 * sunshine + effect
    sales = random.normal(expected, 85).round().astype(int)
    return pl.DataFrame(
        {"age": age, "population": population, "sunshine": sunshine, "region": region, "sales": sales}
    )


def curve(points: int = 120) -> pl.DataFrame:
    """y = sin x + x / 2, with noise spread evenly between -0.3 and 0.3."""
    random = np.random.default_rng(7)
    x = np.sort(random.uniform(0, 10, points)).round(3)
    y = np.sin(x) + x / 2 + random.uniform(-0.3, 0.3, points)
    return pl.DataFrame({"x": x, "y": y.round(3)})


def claims(people: int = 400) -> pl.DataFrame:
    """A year's medical charges. Each cause multiplies them, and body mass matters only to smokers."""
    random = np.random.default_rng(7)
    age, bmi = random.integers(18, 65, people), random.normal(29, 5, people).round(1)
    smokes, grade = random.random(people) < 0.25, random.integers(0, len(PLANS), people)
    logs = 7 + 0.03 * age + 0.15 * grade + smokes * (0.05 * bmi - 0.4)
    return pl.DataFrame(
        {
            "age": age,
            "bmi": bmi,
            "smoker": np.where(smokes, "yes", "no"),
            "region": random.choice(list(REGION_EFFECTS), people),
            "plan": np.array(PLANS)[grade],
            "charges": random.lognormal(logs, 0.25).round().astype(int),
        }
    )


TABLES = [sunglasses, curve, claims]

if __name__ == "__main__":
    for make in TABLES:
        make().write_csv(Path(__file__).with_name(f"{make.__name__}.csv"))
