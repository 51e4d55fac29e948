"""Runs the ClickHouse engine in the chdb wheel as an HTTP server, from a folder that holds its `config.xml`.

This is the only use of chdb's private call, and the reason that `chdb-core` is pinned exactly. The engine serves for
as long as a query runs, so it is given one that never ends. SIGTERM stops it cleanly.
The one argument is the folder that holds the wheel's files.
"""

import importlib
import os
import sys

_SERVE = "SYSTEM START LISTEN HTTP; SELECT sleep(0.5) FROM system.numbers SETTINGS max_block_size = 1 FORMAT Null"


def main() -> None:
    sys.path.insert(0, sys.argv[1])
    folder = os.getcwd()
    os.chdir("/")  # Importing chdb opens a session, which must not find the configuration.
    engine = importlib.import_module("chdb._chdb")
    os.chdir(folder)
    # With a relative path, an insert that syncs its folder fails.
    engine.query(_SERVE, "TabSeparated", path=os.path.join(folder, "data"))


if __name__ == "__main__":
    main()
