"""A back-test as one self-contained HTML page."""

from pathlib import Path

import jinja2

from decisis.operations.backtest.batch import from_to
from decisis.operations.backtest.report import BANDS, Report, money, share


def page(report: Report) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    bands = [(*band.split(" ", 1), report.bands[band]) for band in BANDS]
    return template.render(report=report, bands=bands, money=money, from_to=from_to, share=share, count="{:,}".format)
