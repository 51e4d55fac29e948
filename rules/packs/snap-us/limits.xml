<?xml version="1.0" encoding="UTF-8"?>
<!-- The financial tests. A household passes if it is categorically eligible, or meets the three federal tests. -->
<ruleSet>
  <event name="IncomeCalculated" description="Income and assets are held against the limits, and the allotment is worked out."/>

  <function name="broad_based_limit" citation="7 CFR 273.2(j)(2)(i)(C), (ii)">
    <description>A few states take up a year's poverty guideline for this limit before October.</description>
    <param name="percent" type="DECIMAL"/>
    <body>
      adopted = if month(as_of) >= broad_based_rules(state).guideline_month then year(as_of) else year(as_of) - 1
      return income_limit(state, adopted, household_size, percent)
    </body>
  </function>

  <function name="broad_based_type">
    <description>Some states keep their limits for the elderly and disabled to households in which every counted member is so.</description>
    <body>
      if broad_based_rules(state).elderly_disabled_members == "any" or all(is_elderly_or_disabled(m) for m in counted)
      then household_type else "other"
    </body>
  </function>

  <function name="broad_based_test">
    <param name="passes_gross_test" type="BOOLEAN"/>
    <param name="net_test" type="BOOLEAN"/>
    <body>
      all([
        passes_gross_test,
        not net_test or net_income &lt;= federal_limit(net_income_percent),
        assets &lt;= broad_based_rules(state).asset_limit])
    </body>
  </function>

  <function name="broad_based_percent">
    <description>For a household that is not elderly or disabled, the first that fits.</description>
    <body>
      rules = broad_based_rules(state)
      return if budget.care > 0 then rules.percent_dependent_care else if budget.earned > 0 then rules.percent_earned else rules.percent
    </body>
  </function>

  <rule id="SNAP-BROAD-BASED" name="The state's broad-based limits" priority="10" appliesToEvent="IncomeCalculated"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.2(j)(2)(i)(C), (ii)</citation>
    <description>Most states set limits of their own on gross income, and a few on net income or assets.</description>
    <dependsOn rule="SNAP-HOUSEHOLD"/>
    <dependsOn rule="SNAP-GROSS"/>
    <dependsOn rule="SNAP-NET"/>
    <when>broad_based_rules(state).offered</when>
    <action>
      within_state_limits =
        if broad_based_type() == "elderly_or_disabled"
        then broad_based_test(
          broad_based_rules(state).percent_elderly_disabled == none
            or tested_income &lt;= broad_based_limit(broad_based_rules(state).percent_elderly_disabled otherwise 0),
          broad_based_rules(state).net_test_elderly_disabled)
        else broad_based_test(tested_income &lt;= broad_based_limit(broad_based_percent()), broad_based_rules(state).net_test)
    </action>
  </rule>

  <rule id="SNAP-CATEGORICAL" name="Categorical eligibility" priority="20" appliesToEvent="IncomeCalculated"
        discloses="categorically_eligible" effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.2(j)(2)</citation>
    <description>Through the state's broad-based limits, through TANF for the whole household, or because every member gets SSI.</description>
    <dependsOn rule="SNAP-HOUSEHOLD"/>
    <dependsOn rule="SNAP-BROAD-BASED"/>
    <action>
      categorically_eligible = (within_state_limits otherwise false)
        or tanf > 0
        or all(any(i.kind == "ssi" and i.amount > 0 for i in m.income) for m in counted)
    </action>
  </rule>

  <function name="federal_limit" citation="7 CFR 273.9(a)(3)">
    <param name="percent" type="DECIMAL"/>
    <body>income_limit(state, guideline_year, household_size, percent)</body>
  </function>

  <function name="gross_income_test" citation="7 CFR 273.9(a)(1)">
    <description>An elderly or disabled household does not take this test.</description>
    <body>household_type == "elderly_or_disabled" or tested_income &lt;= federal_limit(gross_income_percent)</body>
  </function>

  <function name="net_income_test" citation="7 CFR 273.9(a)(2)">
    <body>net_income &lt;= federal_limit(net_income_percent)</body>
  </function>

  <function name="asset_test" citation="7 CFR 273.8(b)">
    <body>
      if household_type == "elderly_or_disabled" then assets &lt;= asset_limits().elderly_or_disabled
      else assets &lt;= asset_limits().standard
    </body>
  </function>

  <rule id="SNAP-FINANCIAL" name="Financial tests" priority="30" appliesToEvent="IncomeCalculated" discloses="passes_financial_tests"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.10(e)(2)(i)</citation>
    <description>A household passes categorically, or by all three federal tests.</description>
    <dependsOn rule="SNAP-HOUSEHOLD"/>
    <dependsOn rule="SNAP-GROSS"/>
    <dependsOn rule="SNAP-NET"/>
    <dependsOn rule="SNAP-CATEGORICAL"/>
    <action>
      passes_financial_tests = categorically_eligible or all([gross_income_test(), net_income_test(), asset_test()])
    </action>
  </rule>
</ruleSet>
