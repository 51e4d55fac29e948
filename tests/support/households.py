"""Small packs about people, with one of everything by which a sensitive fact could show."""

MEALS = """<ruleSet name="meals" version="1.0.0">
  <condition name="rent" type="AMOUNT"/>
  <condition name="remote" type="BOOLEAN" absent="false"/>
  <condition name="members" type="LIST" key="id">
    <item type="RECORD">
      <field name="id" type="STRING"/>
      <field name="age" type="INTEGER"/>
      <field name="wages" type="AMOUNT" absent="0"/>
      <field name="citizen" type="BOOLEAN" sensitive="true"/>
      <field name="years_here" type="INTEGER" sensitive="true"/>
    </item>
  </condition>
  <rule id="AGE" for="m in members" priority="10" appliesToEvent="ApplicationSubmitted" citation="Meals Act 1">
    <action>
      years_left = 65 - m.age
      eligible = m.age &lt; 65
    </action>
  </rule>
  <rule id="STATUS" for="m in members" priority="20" appliesToEvent="ApplicationSubmitted" citation="Meals Act 2"
        restricted="true">
    <when>not m.citizen</when>
    <action>eligible = m.years_here >= 5 or remote</action>
  </rule>
  <rule id="PAY" for="m in members" priority="30" appliesToEvent="ApplicationSubmitted" citation="Meals Act 3">
    <dependsOn rule="AGE"/>
    <action>pay = m.wages * min(m.years_left, 1)</action>
  </rule>
  <rule id="COUNT" priority="40" appliesToEvent="ApplicationSubmitted" citation="Meals Act 4" discloses="anyone">
    <dependsOn rule="STATUS"/>
    <action>
      counted = [{id: m, counted: m.eligible otherwise true} for m in members]
      anyone = any(m.eligible otherwise true for m in members)
    </action>
  </rule>
  <rule id="INCOME" priority="50" appliesToEvent="ApplicationSubmitted" citation="Meals Act 5">
    <dependsOn rule="PAY"/><dependsOn rule="COUNT"/>
    <action>
      earners = [{id: m, pay: m.pay} for m in members]
      income = sum(m.pay for m in members) - rent
      eligible = income &lt;= 2000 and anyone
    </action>
  </rule>
  <output name="counted" restricted="true"/>
  <output name="earners"/>
  <output name="income"/>
</ruleSet>"""

NORTH = """<ruleSet name="meals-north" version="1.0.0">
  <import pack="meals" version="1.0.0" folder="../meals"/>
  <rule id="AGE" for="m in members" overrides="true" citation="North Code 12">
    <action>
      years_left = 70 - m.age
      eligible = m.age &lt; 70
    </action>
  </rule>
</ruleSet>"""

VISITS = """<ruleSet name="visits" version="{version}">
  <condition name="age" type="INTEGER"/>
  <condition name="pregnant" type="BOOLEAN" sensitive="{sensitive}"/>
  <event name="Apply" entry="true"/>
  <event name="Midwife"/>
  <rule id="ADULT" priority="1" appliesToEvent="Apply" citation="Visits Act 1">
    <action>eligible = age >= 18</action>
  </rule>
  <rule id="REFER" priority="2" appliesToEvent="Apply" eventTrigger="Midwife" citation="Visits Act 2">
    <when>pregnant</when>
  </rule>
  <rule id="BOOK" appliesToEvent="Midwife" citation="Visits Act 3"><action>visits = 9</action></rule>
  <output name="visits"/>
</ruleSet>"""
"""Only the event that it reaches tells of the pregnancy."""


def write_pack(parent, name, text):
    (parent / name).mkdir()
    (parent / name / "rules.xml").write_text(text)
    return parent / name


def meals(request_id, program="meals", rent="500", second=None, **fields):
    """Two people. `second` changes the facts of p2, and a `None` in it leaves one out."""
    other = {"id": "p2", "age": 67, "citizen": True} | (second or {})
    members = [
        {"id": "p1", "age": 40, "wages": "900.50", "citizen": True},
        {name: value for name, value in other.items() if value is not None},
    ]
    facts = {"rent": rent, "members": members}
    return {"request_id": request_id, "program": program, "as_of": "2026-03-10", "facts": facts} | fields
