<?xml version="1.0" encoding="UTF-8"?>
<!-- What the rules for a case over time need to know of a household. -->
<ruleSet>
  <import pack="snap-periods" version="1.0.0" hash="sha256:540ef3f9ddd553d4"/>

  <overTime>
    <function name="case_state">
      <body>state</body>
    </function>

    <function name="rent" citation="7 CFR 273.2(i)(1)(iii)">
      <body>expenses.shelter</body>
    </function>

    <function name="has_only_elderly_or_disabled_adults" citation="7 CFR 273.10(f)(1)">
      <body>any(m.age >= adult_age for m in members) and all(m.age &lt; adult_age or is_elderly_or_disabled(m) for m in members)</body>
    </function>
  </overTime>
</ruleSet>
