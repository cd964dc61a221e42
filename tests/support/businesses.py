"""Synthetic tables that grow every day, with seasons, weather and trends. `day` counts days from 0."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl
from scipy.signal import lfilter

from ordinate.tables.columns import Column
from ordinate.tables.table import Table

START = np.datetime64(datetime(2021, 1, 1), "us")
TYPES = {pl.Float64: "number", pl.String: "category", pl.Datetime: "datetime"}


@dataclass(frozen=True)
class Business:
    """The target is `y`. `key` is the most important feature, and `measured` has a unit."""

    frame: pl.DataFrame
    day: np.ndarray
    key: str
    measured: str
    category: str

    def days(self, first, end):
        return self.frame.filter((first <= self.day) & (self.day < end))


def as_table(frame):
    return Table(frame, [Column(series.name, TYPES[type(series.dtype)]) for series in frame], [])


def weather(random, days):
    """Daily temperatures in °C, with spells that last for days."""
    spells = lfilter([1], [1, -0.7], random.normal(0, 2, days))
    return 12 - 10 * np.cos(2 * np.pi * np.arange(days) / 365) + spells


def shops(days, seed=0):
    """Twelve rows a day, which share its date and its weather."""
    random, day, shop = (
        np.random.default_rng(seed),
        np.repeat(np.arange(days), 12),
        np.tile(np.arange(12), days),
    )
    temperature, price = weather(random, days)[day], random.lognormal(1.5, 0.2, len(day))
    visitors = random.lognormal(5 + shop / 12, 0.3)
    y = (
        visitors
        * (2 + 0.05 * temperature - 0.1 * price)
        * (1 + day / 2000)
        * random.lognormal(0, 0.1, len(day))
    )
    columns = {"date": START + day.astype("m8[D]"), "shop": [f"shop {number}" for number in shop]}
    numbers = {"temperature": temperature, "price": price, "visitors": visitors, "y": y}
    return Business(pl.DataFrame(columns | numbers), day, "visitors", "price", "shop")


def energy(days, seed=0):
    """A row an hour. Demand rises in the cold and in the heat."""
    random, hours = np.random.default_rng(seed), np.arange(days * 24)
    day, daylight = hours // 24, -np.cos(2 * np.pi * hours / 24)
    temperature = weather(random, days)[day] + 4 * daylight + random.normal(0, 1, len(day))
    wind = random.gamma(3, 1, len(day)) * random.lognormal(0, 0.3, days)[day]
    tariff = np.where(daylight > 0, "day", "night")
    y = (
        600
        - 12 * temperature
        + 0.2 * temperature**2
        + 4 * wind
        + 40 * (daylight > 0)
        + random.normal(0, 20, len(day))
    )
    columns = {"time": START + hours.astype("m8[h]"), "temperature": temperature, "wind": wind}
    return Business(pl.DataFrame(columns | {"tariff": tariff, "y": y}), day, "temperature", "wind", "tariff")


def houses(days, seed=0):
    """Eight sales a day, with skewed prices and no date."""
    random, day = np.random.default_rng(seed), np.repeat(np.arange(days), 8)
    area, district = random.lognormal(4.5, 0.4, len(day)), random.integers(0, 5, len(day))
    age = np.where(random.random(len(day)) < 0.1, np.nan, random.uniform(0, 90, len(day)))
    y = (
        2500
        * area
        * (1 + district / 10)
        * (1 - np.nan_to_num(age) / 400)
        * random.lognormal(0, 0.2, len(day))
    )
    columns = {"area": area, "age": age, "district": np.array(list("ABCDE"))[district], "y": y}
    return Business(pl.DataFrame(columns, nan_to_null=True), day, "area", "area", "district")


def kiosk(days, seed=0):
    """One row a day."""
    random, day = np.random.default_rng(seed), np.arange(days)
    temperature, adverts = weather(random, days), random.gamma(4, 25, days)
    sky = random.choice(["clear", "cloudy", "wet"], days)
    y = 150 + 9 * temperature + 0.4 * adverts - 25 * (sky == "wet") + random.normal(0, 20, days)
    columns = {"date": START + day.astype("m8[D]"), "temperature": temperature, "adverts": adverts}
    return Business(pl.DataFrame(columns | {"sky": sky, "y": y}), day, "temperature", "adverts", "sky")


BUSINESSES = [shops, energy, houses, kiosk]
