"""What is declared in the code and missing from the docs fails the build."""

import re

from ordinate.schemas.params import PARAMS
from ordinate.schemas.requests import TrainRequest
from ordinate.schemas.tables import ReadOptions
from ordinate.settings import Settings
from tests.support.calls import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def undocumented(names, page):
    text = (ROOT / "docs" / page).read_text()
    return [name for name in names if f"`{name}`" not in text]


def test_every_setting_has_one_row():
    rows = re.findall(r"^\| `ORDINATE_(\w+)`", (ROOT / "docs/operations.md").read_text(), re.MULTILINE)
    assert sorted(rows) == sorted(name.upper() for name in Settings.model_fields)


def test_every_field_and_parameter_is_described():
    assert undocumented(ReadOptions.model_fields, "tables.md") == []
    assert (
        undocumented(TrainRequest.model_fields.keys() - ReadOptions.model_fields.keys(), "training.md") == []
    )
    assert (
        undocumented([name for params in PARAMS.values() for name in params.model_fields], "models.md") == []
    )


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert anchor in slugs, (page.name, target, anchor)
