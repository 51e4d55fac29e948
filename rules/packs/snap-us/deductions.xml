<?xml version="1.0" encoding="UTF-8"?>
<!-- From gross income to net income, in the order of 7 CFR 273.10(e)(1)(i). Nothing is rounded until the last step. -->
<ruleSet>
  <constant name="shelter_income_percent" type="DECIMAL" citation="7 CFR 273.9(d)(6)(ii)">50%</constant>
  <constant name="limited_utilities" type="INTEGER" citation="7 CFR 273.9(d)(6)(iii)(A)(3)">2</constant>

  <function name="excess_medical" citation="7 CFR 273.9(d)(3)">
    <description>Costs over $35 of the counted members who are elderly or disabled, or the state's standard if that is more.</description>
    <body>
      costs = sum(m.medical_expenses for m in counted if is_elderly_or_disabled(m) and m.medical_expenses > 0)
      return if costs > medical_threshold then max(costs - medical_threshold, standard_medical_deduction(state)) else 0
    </body>
  </function>

  <rule id="SNAP-DEDUCTIONS" name="Deductions before shelter" priority="20" appliesToEvent="MembersCounted"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.9(d)(1)-(5), 273.10(e)(1)(i)(B)-(F)</citation>
    <dependsOn rule="SNAP-HOUSEHOLD"/>
    <dependsOn rule="SNAP-GROSS"/>
    <action>
      earned_income_deduction = earned_income_percent * budget.earned
      standard_deduction = standard_deductions(state, household_size)
      medical_deduction = if household_type == "elderly_or_disabled" then excess_medical() else 0
      dependent_care_deduction = budget.care
      child_support_deduction = if state_options(state).child_support == "deduction" then budget.support else 0
      adjusted_income = max(
        gross_income - earned_income_deduction - standard_deduction - medical_deduction - dependent_care_deduction
          - child_support_deduction, 0)
    </action>
  </rule>

  <function name="energy_assistance_serves" citation="7 CFR 273.9(d)(6)(iii)(D)(3)" effectiveDate="2023-10-01" endDate="2025-07-03">
    <description>Energy assistance gives any household the heating and cooling standard.</description>
    <body>expenses.energy_assistance</body>
  </function>

  <function name="energy_assistance_serves" citation="Pub. L. 119-21 sec. 10103" effectiveDate="2025-07-04" endDate="2027-09-30">
    <description>Energy assistance gives the heating and cooling standard only to an elderly or disabled household.</description>
    <body>expenses.energy_assistance and household_type == "elderly_or_disabled"</body>
  </function>

  <function name="local_standards" citation="7 CFR 273.9(d)(6)(iii)(A)">
    <description>The utility standards outside New York. Alaska's vary by area.</description>
    <body>utility_standards(if state == "AK" then utility_area else state, household_size)</body>
  </function>

  <function name="new_york_standard" citation="18 NYCRR 387.12(f)(3)(v)">
    <param name="class" type="ENUM"/>
    <param name="region" type="ENUM"/>
    <body>utility_allowances(class, region)</body>
  </function>

  <function name="phone_standard" citation="7 CFR 273.9(d)(6)(iii)(A)(1)">
    <body>if "phone" not in expenses.utilities then 0 else if state == "NY" then phone_allowance() else local_standards().phone</body>
  </function>

  <function name="single_standards" citation="7 CFR 273.9(d)(6)(iii)(A)(1)">
    <description>The sum of the standards of the utilities that are paid, apart from a phone.</description>
    <body>
      standards = local_standards()
      return (if "electricity" in expenses.utilities then standards.electricity else 0)
        + (if "gas_fuel" in expenses.utilities then standards.gas_fuel else 0)
        + (if "water" in expenses.utilities then standards.water else 0)
        + (if "sewer" in expenses.utilities then standards.sewer else 0)
        + (if "trash" in expenses.utilities then standards.trash else 0)
    </body>
  </function>

  <function name="allowance_without_heating" citation="7 CFR 273.9(d)(6)(iii)(A)(1), (3)">
    <description>
      The limited standard, for two or more utilities; otherwise the single standards, of which New York has only the phone's. Where
      the limited standard does not cover a phone, the phone is not one of the two, and its standard is added.
    </description>
    <body>
      covers_phone = state_options(state).phone_in_limited
      covered = count(u for u in expenses.utilities if u != "heating_cooling" and (u != "phone" or covers_phone))
      limited =
        if covered &lt; limited_utilities then 0
        else if state == "NY" then new_york_standard("limited", utility_area) else local_standards().limited
      return
        if limited > 0 then limited + (if covers_phone then 0 else phone_standard())
        else phone_standard() + (if state == "NY" then 0 else single_standards())
    </body>
  </function>

  <function name="heating_standard" citation="7 CFR 273.9(d)(6)(iii)(A)(2), (D)">
    <description>0 for a household that does not qualify, and in Hawaii, which has none.</description>
    <body>
      if not ("heating_cooling" in expenses.utilities or energy_assistance_serves()) then 0
      else if state == "NY" then new_york_standard("heating_cooling", utility_area) else local_standards().heating_cooling
    </body>
  </function>

  <function name="allowance_for_utilities" citation="7 CFR 273.9(d)(6)(iii)">
    <body>
      heating = heating_standard()
      return if heating > 0 then heating else if count(expenses.utilities) > 0 then allowance_without_heating() else 0
    </body>
  </function>

  <function name="excess_shelter" citation="7 CFR 273.9(d)(6)(ii)">
    <description>Shelter costs above half of adjusted income, held to a cap unless the household is elderly or disabled.</description>
    <param name="costs" type="AMOUNT"/>
    <body>
      excess = max(costs - shelter_income_percent * adjusted_income, 0)
      return if household_type == "elderly_or_disabled" then excess else min(excess, shelter_cap(state))
    </body>
  </function>

  <rule id="SNAP-SHELTER" name="Shelter deduction" priority="30" appliesToEvent="MembersCounted" discloses="utility_allowance"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.9(d)(6), 273.10(e)(1)(i)(G)-(I)</citation>
    <description>The utility allowance is never prorated. A homeless household with any cost gets at least the homeless deduction.</description>
    <dependsOn rule="SNAP-HOUSEHOLD"/>
    <dependsOn rule="SNAP-GROSS"/>
    <dependsOn rule="SNAP-DEDUCTIONS"/>
    <action>
      utility_allowance = allowance_for_utilities()
      shelter_costs = budget.shelter + utility_allowance
      shelter_deduction = max(excess_shelter(shelter_costs), if homeless and shelter_costs > 0 then homeless_deduction() else 0)
    </action>
  </rule>

  <function name="round_net_income" citation="7 CFR 273.10(e)(1)(ii)">
    <description>To the cent, and then to the dollar. A state may round in another way.</description>
    <param name="income" type="AMOUNT"/>
    <body>round_half_up(round_half_up(income, 2))</body>
  </function>

  <rule id="SNAP-NET" name="Net income" priority="40" appliesToEvent="MembersCounted" eventTrigger="IncomeCalculated"
        discloses="net_income" effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.10(e)(1)</citation>
    <description>A household with no adjusted income need not give its shelter costs.</description>
    <dependsOn rule="SNAP-DEDUCTIONS"/>
    <dependsOn rule="SNAP-SHELTER"/>
    <action>net_income = if adjusted_income > 0 then round_net_income(max(adjusted_income - shelter_deduction, 0)) else 0</action>
  </rule>
</ruleSet>
