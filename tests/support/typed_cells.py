"""A model whose columns were written with decimal commas, percent signs and times of day."""

from uuid import uuid4

from tests.support.calls import train

# What a person types for each column, and the number that it means.
TYPED = {"dose": ("0,3", 0.3), "area": ("1 250,5", 1250.5), "rate": ("6,4", 0.064), "start": ("13:30", 13.5)}


def train_on_written_cells(api):
    """Gives the model's name."""
    name = f"m{uuid4().hex[:12]}"
    rows = (
        f"0,{row % 9 + 1};1 {200 + row * 7 % 90},5;{row % 11},4%;{8 + row % 7}:30;"
        f"2024-01-{row % 28 + 1:02};{row * row}\n"
        for row in range(60)
    )
    train(
        api, name, ("dose;area;rate;start;day;y\n" + "".join(rows)).encode(), target="y", algorithm="linear"
    )
    return name
