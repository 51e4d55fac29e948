"""A copy of the shop example, with a fresh order book."""

import runpy
import shutil
import sqlite3
from contextlib import closing

from tests.support.native import ROOT

LEDGER = [("W1", "cancelled", "20"), ("W2", "returned", "80"), ("W5", "exchanged", "0")]
"""What the scripted agent is allowed to do."""
WHY = "no longer needed"


def copy_shop(folder):
    shop = shutil.copytree(ROOT / "examples/shop", folder / "shop", ignore=shutil.ignore_patterns("*.sqlite"))
    runpy.run_path(str(shop / "shop.py"), run_name="__main__")
    return shop


def rows(shop, query):
    with closing(sqlite3.connect(shop / "shop.sqlite")) as db, db:
        return db.execute(query).fetchall()
