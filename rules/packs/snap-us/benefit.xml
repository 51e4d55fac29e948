<?xml version="1.0" encoding="UTF-8"?>
<!-- The monthly benefit, and the decision. -->
<ruleSet>
  <event name="FinalEligibilityDecision" final="true" description="The benefit is given, which is 0 for a household that is denied."/>

  <function name="benefit_area" citation="7 CFR 272.7(b), 273.10(e)(4)(i)">
    <body>
      if state == "HI" then "HI"
      else if state != "AK" then "contiguous"
      else if allotment_area == "urban" then "AK_urban"
      else if allotment_area == "rural_1" then "AK_rural_1"
      else "AK_rural_2"
    </body>
  </function>

  <rule id="SNAP-BENEFIT" name="Allotment" priority="40" appliesToEvent="IncomeCalculated"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 U.S.C. 2017(a); 7 CFR 273.10(e)(2)(ii)</citation>
    <description>The maximum allotment less 30% of net income. One or two people get at least the minimum.</description>
    <dependsOn rule="SNAP-HOUSEHOLD"/>
    <dependsOn rule="SNAP-NET"/>
    <dependsOn rule="SNAP-FINANCIAL"/>
    <action>
      max_allotment = maximum_allotment(benefit_area(), household_size)
      share = contribution(net_income)
      benefit =
        if not passes_financial_tests then 0
        else max(max_allotment - share, minimum_allotment(benefit_area(), household_size))
    </action>
  </rule>

  <rule id="SNAP-DECISION" name="A benefit above zero" priority="50" appliesToEvent="IncomeCalculated"
        eventTrigger="FinalEligibilityDecision" effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.10(e)(2)(iii)</citation>
    <description>A household that passes, but whose benefit comes to nothing, is denied.</description>
    <dependsOn rule="SNAP-FINANCIAL"/>
    <dependsOn rule="SNAP-BENEFIT"/>
    <action>eligible = passes_financial_tests and benefit > 0</action>
  </rule>

  <rule id="SNAP-AWARD" name="Monthly benefit" priority="10" appliesToEvent="FinalEligibilityDecision"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.10(e)(2)</citation>
    <description>Where nobody is counted, there is no allotment.</description>
    <dependsOn rule="SNAP-BENEFIT"/>
    <action>monthly_benefit = benefit otherwise 0</action>
  </rule>
</ruleSet>
