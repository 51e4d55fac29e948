import pytest

from rules.curam import plugins


@pytest.fixture
def plug_in(monkeypatch):
    """Registers functions as an installed plug-in would."""

    def register(**functions):
        found = {f"gov.Java.{name}": plugins.Method(name, each, "gov 1") for name, each in functions.items()}
        monkeypatch.setattr(plugins, "plug_ins", lambda: (found, []))

    return register
