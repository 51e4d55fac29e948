<?xml version="1.0" encoding="UTF-8"?>
<ruleSet>
  <event name="ApplicationSubmitted" entry="true" default="true" description="A household applies. Its income is worked out."/>
  <event name="RecertificationSubmitted" entry="true" description="A household renews, under the same tests."/>
  <event name="IncomeCalculated" required="true" description="Income and assets are held against the limits."/>
  <event name="FinalEligibilityDecision" final="true" description="The benefit is worked out."/>

  <function name="limit_at" citation="7 CFR 273.9(a)(3)">
    <param name="percent" type="DECIMAL"/>
    <body>income_limit("contiguous", guideline_year, household_size, percent)</body>
  </function>

  <function name="double_income_limit" citation="OTDA 16-ADM-06">
    <description>New York's 200% column, which is rounded to the nearest dollar and not up.</description>
    <body>
      guideline = poverty_guidelines("contiguous", guideline_year)
      yearly = guideline.first_person + guideline.each_further * (min(household_size, 8) - 1)
      return round_half_up(yearly * 200% / 12)
        + (if household_size > 8 then (household_size - 8) * round_half_up(guideline.each_further * 200% / 12) else 0)
    </body>
  </function>

  <rule id="SNAP-GROSS" name="Gross income" priority="10" appliesToEvent="ApplicationSubmitted RecertificationSubmitted"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.9(b), (c)(17)</citation>
    <description>New York leaves child support paid out of income, so it is not deducted again.</description>
    <conditionRef id="household_size"/>
    <action>gross_income = max(earned_income + unearned_income - child_support_paid, 0)</action>
  </rule>

  <rule id="SNAP-DEDUCTIONS" name="Deductions" priority="20" appliesToEvent="ApplicationSubmitted RecertificationSubmitted"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.9(d)(1)-(4); 18 NYCRR 387.12</citation>
    <dependsOn rule="SNAP-GROSS"/>
    <action>
      earned_income_deduction = earned_income_percent * earned_income
      standard_deduction = standard_deductions("contiguous", household_size)
      medical_deduction = if elderly_or_disabled then max(medical_cost - medical_threshold, 0) else 0
      adjusted_income =
        max(gross_income - earned_income_deduction - standard_deduction - dependent_care_cost - medical_deduction, 0)
    </action>
  </rule>

  <rule id="SNAP-SHELTER" name="Excess shelter deduction" priority="30"
        appliesToEvent="ApplicationSubmitted RecertificationSubmitted" effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.9(d)(6); 18 NYCRR 387.12(f)</citation>
    <dependsOn rule="SNAP-DEDUCTIONS"/>
    <action>
      utility_allowance =
        if utility_class == "none" then 0
        else if utility_class == "phone" then phone_allowance()
        else utility_allowances(utility_class, region)
      excess_shelter = max(shelter_cost + utility_allowance - adjusted_income / 2, 0)
      shelter_deduction = min(excess_shelter, shelter_cap("contiguous"))
    </action>
    <exception citation="7 CFR 273.9(d)(6)(ii)" description="The cap does not apply.">
      <when>elderly_or_disabled</when>
      <action>shelter_deduction = excess_shelter</action>
    </exception>
  </rule>

  <rule id="SNAP-NET" name="Net income" priority="40" appliesToEvent="ApplicationSubmitted RecertificationSubmitted"
        eventTrigger="IncomeCalculated" discloses="net_income" effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.10(e)(1); 18 NYCRR 387.15(a)</citation>
    <description>Rounded to the cent, and then to the dollar.</description>
    <dependsOn rule="SNAP-DEDUCTIONS"/>
    <dependsOn rule="SNAP-SHELTER"/>
    <action>net_income = round_half_up(round_half_up(max(adjusted_income - shelter_deduction, 0), 2))</action>
  </rule>

  <rule id="SNAP-CATEGORICAL" name="Categorical eligibility income limit" priority="10" appliesToEvent="IncomeCalculated"
        discloses="limit" effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.2(j)(2); 18 NYCRR 387.14(a)(5)</citation>
    <description>A household within this limit takes no test of net income or assets.</description>
    <dependsOn rule="SNAP-GROSS"/>
    <action>
      limit =
        if elderly_or_disabled or dependent_care_cost > 0 then double_income_limit()
        else limit_at(if earned_income > 0 then 150% else 130%)
      categorically_eligible = gross_income &lt;= limit
    </action>
  </rule>

  <rule id="SNAP-GROSS-TEST" name="Federal gross income limit" priority="20" appliesToEvent="IncomeCalculated"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.9(a)(1)</citation>
    <dependsOn rule="SNAP-GROSS"/>
    <dependsOn rule="SNAP-CATEGORICAL"/>
    <when>not categorically_eligible</when>
    <action>passes = gross_income &lt;= limit_at(gross_income_percent)</action>
    <exception citation="7 CFR 273.9(a)" description="Only the net income limit applies.">
      <when>elderly_or_disabled</when>
      <action>passes = true</action>
    </exception>
  </rule>

  <rule id="SNAP-NET-TEST" name="Federal net income limit" priority="30" appliesToEvent="IncomeCalculated"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.9(a)(2)</citation>
    <dependsOn rule="SNAP-NET"/>
    <dependsOn rule="SNAP-CATEGORICAL"/>
    <when>not categorically_eligible</when>
    <action>passes = net_income &lt;= limit_at(net_income_percent)</action>
  </rule>

  <rule id="SNAP-ASSET-TEST" name="Federal asset limit" priority="40" appliesToEvent="IncomeCalculated"
        discloses="asset_limit" effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.8(b)</citation>
    <dependsOn rule="SNAP-CATEGORICAL"/>
    <when>not categorically_eligible</when>
    <action>
      asset_limit = if elderly_or_disabled then asset_limits().elderly_or_disabled else asset_limits().standard
      passes = assets &lt;= asset_limit
    </action>
  </rule>

  <rule id="SNAP-FINANCIAL" name="Financial tests" priority="50" appliesToEvent="IncomeCalculated"
        discloses="passes_financial_tests" eventTrigger="FinalEligibilityDecision" effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.2(j)(2), 273.10(e)(2)(i)</citation>
    <description>A household passes categorically, or by all three federal tests.</description>
    <dependsOn rule="SNAP-CATEGORICAL"/>
    <dependsOn rule="SNAP-GROSS-TEST"/>
    <dependsOn rule="SNAP-NET-TEST"/>
    <dependsOn rule="SNAP-ASSET-TEST"/>
    <action>
      passes_financial_tests = categorically_eligible or all([
        SNAP-GROSS-TEST.passes otherwise false,
        SNAP-NET-TEST.passes otherwise false,
        SNAP-ASSET-TEST.passes otherwise false])
    </action>
  </rule>

  <rule id="SNAP-BENEFIT" name="Monthly benefit" priority="20" appliesToEvent="FinalEligibilityDecision"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 U.S.C. 2017(a); 7 CFR 273.10(e)(2)(ii)</citation>
    <dependsOn rule="SNAP-NET"/>
    <dependsOn rule="SNAP-FINANCIAL"/>
    <action>
      max_allotment = maximum_allotment("contiguous", household_size)
      share = contribution(net_income)
      monthly_benefit =
        if not passes_financial_tests then 0
        else max(max_allotment - share, minimum_allotment("contiguous", household_size))
    </action>
  </rule>

  <rule id="SNAP-DECISION" name="A benefit above zero" priority="30" appliesToEvent="FinalEligibilityDecision"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.10(e)(2)(iii)</citation>
    <description>A household that passes, but whose benefit comes to nothing, is denied.</description>
    <dependsOn rule="SNAP-FINANCIAL"/>
    <dependsOn rule="SNAP-BENEFIT"/>
    <action>eligible = passes_financial_tests and monthly_benefit > 0</action>
  </rule>
</ruleSet>
