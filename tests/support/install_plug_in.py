"""`python -m tests.support.install_plug_in FOLDER` writes the metadata that pip would, so that no index is needed."""

import sys
import tomllib
from pathlib import Path


def install(folder):
    """The package is then installed for any process that has `folder` on its path."""
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    info = folder / f"{project['name'].replace('-', '_')}-{project['version']}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n")
    entries = (f"{name} = {target}" for name, target in project["entry-points"]["decisis.cer"].items())
    (info / "entry_points.txt").write_text("\n".join(["[decisis.cer]", *entries]))


if __name__ == "__main__":
    install(Path(sys.argv[1]))
