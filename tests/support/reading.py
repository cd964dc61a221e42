"""Shortcuts for the tests of the table reader."""

import io
import zipfile

import pytest
import xlsxwriter
import xlwt

from ordinate.errors import OrdinateError
from ordinate.schemas.tables import ReadOptions
from ordinate.settings import Limits
from ordinate.tables.read import read_batch, read_table

LIMITS = Limits()


def as_source(source):
    return source.encode() if isinstance(source, str) else source


def read(source, limits=LIMITS, **options):
    return read_table(as_source(source), ReadOptions(**options), limits)


def cells(source, **options):
    return read(source, **options).frame.to_dict(as_series=False)


def batch(trained, source, keep=(), **options):
    """`source` as it is read by a model that has every column of the table `trained`."""
    return read_batch(as_source(source), trained.columns, ReadOptions(**options), LIMITS, keep=keep)


def refusal(call, *arguments, **options):
    with pytest.raises(OrdinateError) as raised:
        call(*arguments, **options)
    return raised.value


def column_of(*values, separator="\t"):
    """A file with the values in column x, beside a column that gives no sign of any convention."""
    return "".join(
        f"{a}{separator}{b}\n" for a, b in [("x", "n"), *((v, i % 2) for i, v in enumerate(values))]
    )


def xlsx(*sheets):
    """A workbook from lists of rows. A cell is a value, or a value and its number format."""
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True, "default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for at, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                for place, cell in row.items() if isinstance(row, dict) else enumerate(row):
                    value, shown = cell if isinstance(cell, tuple) else (cell, None)
                    sheet.write(at, place, value, shown and book.add_format({"num_format": shown}))
    return out.getvalue()


def xls(rows):
    book, out = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Data")
    for at, row in enumerate(rows):
        for place, cell in enumerate(row):
            sheet.write(at, place, cell)
    book.save(out)
    return out.getvalue()


def with_part_changed(workbook, part, old, new):
    archive = zipfile.ZipFile(io.BytesIO(workbook))
    members = {name: archive.read(name) for name in archive.namelist()}
    assert old in members[part]
    return zipped(members | {part: members[part].replace(old, new)})


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def ods(rows, more=""):
    """An OpenDocument workbook of text and numbers, with `more` XML after its rows."""

    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Data">{body}{more}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})
