"""An outside source that can be made to fail, and two versions of a pack that asks it."""

from pathlib import Path

from tests.support.sources import Exchange, SourceServer, errs

PROGRAM = "savings"

_PACK = """<ruleSet name="savings" version="{version}">
  <condition name="person" type="INTEGER"/>
  <condition name="assets" type="AMOUNT">
    <source name="registry"><param name="person">person</param></source>
  </condition>
  <event name="Apply" entry="true" budgetMs="20000" onFailure="dead-letter"/>
  <rule id="LIMIT" appliesToEvent="Apply" citation="1">
    <action>
      eligible = assets &lt;= {limit}
      margin = {limit} - assets
    </action>
  </rule>
  <output name="margin"/>
</ruleSet>"""
_SOURCES = """version = 1
[sources.registry]
kind = "http"
url = "{url}"
path = "/{{person}}"
timeout_ms = 20000
breaker_failures = 0
"""


class Registry(SourceServer):
    def __init__(self, folder: Path) -> None:
        super().__init__(self._answer)
        self.failing = False
        self.unserved: set[int] = set()
        """The people about whom it has failed to answer."""
        self.sources_file = folder / "sources.toml"
        self.sources_file.write_text(_SOURCES.format(url=self.url))
        self.first, self.second = folder / "savings-1", folder / "savings-2"
        for pack, version, limit in ((self.first, "1.0.0", 2000), (self.second, "2.0.0", 3000)):
            pack.mkdir()
            (pack / "rules.xml").write_text(_PACK.format(version=version, limit=limit))

    def _answer(self, exchange: Exchange) -> None:
        person = int(exchange.path.strip("/"))
        if self.failing:
            self.unserved.add(person)
            errs(exchange)
        else:
            exchange.reply({"assets": person * 37 % 5000})
