"""Write the example tables. Both are synthetic: `python examples/generate.py` gives the same bytes again."""

from pathlib import Path

import numpy as np
import polars as pl

REGION_EFFECTS = {"north": -120.0, "east": 0.0, "west": 60.0, "south": 240.0}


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


if __name__ == "__main__":
    sunglasses().write_csv(Path(__file__).with_name("sunglasses.csv"))
    curve().write_csv(Path(__file__).with_name("curve.csv"))
