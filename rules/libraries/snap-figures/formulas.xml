<?xml version="1.0" encoding="UTF-8"?>
<!-- How the limits and allotments of every household size follow from the printed figures. -->
<ruleSet>
  <function name="income_limit" citation="7 CFR 273.9(a)(3)">
    <description>A percent of a year's poverty guideline, as a monthly limit rounded up. Above eight people it grows by a rounded step.</description>
    <param name="guideline_region" type="ENUM"/>
    <param name="of_year" type="INTEGER"/>
    <param name="size" type="INTEGER"/>
    <param name="percent" type="DECIMAL"/>
    <body>
      guideline = poverty_guidelines(guideline_region, of_year)
      yearly = guideline.first_person + guideline.each_further * (min(size, 8) - 1)
      return round_up(yearly * percent / 12) + (if size > 8 then (size - 8) * round_up(guideline.each_further * percent / 12) else 0)
    </body>
  </function>

  <function name="maximum_allotment" citation="7 U.S.C. 2012(u); 7 CFR 273.10(e)(4)">
    <param name="area" type="ENUM"/>
    <param name="size" type="INTEGER"/>
    <body>
      if size &lt;= 8 then maximum_allotments(area, size)
      else min(maximum_allotments(area, 8) + (size - 8) * allotment(area).each_further_person, allotment(area).ceiling)
    </body>
  </function>

  <function name="minimum_allotment" citation="7 CFR 273.10(e)(2)(ii)(C)">
    <param name="area" type="ENUM"/>
    <param name="size" type="INTEGER"/>
    <body>if size &lt;= 2 then allotment(area).minimum else 0</body>
  </function>

  <function name="contribution" citation="7 CFR 273.10(e)(2)(ii)(A)">
    <description>What a household is expected to spend on food from its own income.</description>
    <param name="income" type="AMOUNT"/>
    <body>round_up(contribution_percent * income)</body>
  </function>
</ruleSet>
