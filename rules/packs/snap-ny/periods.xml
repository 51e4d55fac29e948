<?xml version="1.0" encoding="UTF-8"?>
<!-- What the rules for a case over time need to know of a household. -->
<ruleSet>
  <import pack="snap-periods" version="1.0.0" hash="sha256:540ef3f9ddd553d4"/>

  <overTime>
    <function name="case_state">
      <body>"NY"</body>
    </function>

    <function name="rent" citation="7 CFR 273.2(i)(1)(iii)">
      <body>shelter_cost</body>
    </function>

    <function name="has_only_elderly_or_disabled_adults" citation="7 CFR 273.10(f)(1)">
      <description>The facts tell this only of someone who lives alone.</description>
      <body>household_size == 1 and elderly_or_disabled</body>
    </function>
  </overTime>
</ruleSet>
