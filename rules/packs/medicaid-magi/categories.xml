<?xml version="1.0" encoding="UTF-8"?>
<!-- The groups, their limits and the decision. Every rule here runs for everyone, so that the list of rules that ran,
     which restricted auditors see, does not tell who is pregnant or has Medicare. -->
<ruleSet>
  <event name="ApplicationSubmitted" entry="true" description="A family applies or renews.">
    <review id="MAGI-WORK-REVIEW" citation="42 U.S.C. 1396a(xx); 42 CFR 435.551 to 435.556" when="count(work_requirement) > 0"
            showOutputs="true">
      The work requirement may apply to an adult, who is named in work_requirement. Check that they are excluded, or met it in
      the months that the state looks back on: by 80 hours of work, service or training, half-time study, or a household
      income of $580. If not, approve with their work_check set to failed, so that the others keep their cover.
      <dependsOn rule="MAGI-WORK-UNCHECKED"/>
    </review>
  </event>

  <!-- Who is in each group -->

  <rule id="MAGI-CHILD" name="Infants and children" for="p in people" priority="60" citation="42 CFR 435.118"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <action>
      is_infant = p.age == 0
      is_child = p.age >= 1 and p.age &lt;= 18
      age_band = if p.age &lt; age_options(state).infants_under then "infant" else if p.age &lt;= 5 then "child_1_5" else "child_6_18"
    </action>
  </rule>

  <rule id="MAGI-PREGNANCY" name="Pregnancy" for="p in people" priority="61" citation="42 CFR 435.116"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <action>is_pregnant = p.expected_children > 0</action>
  </rule>

  <rule id="MAGI-CARE" name="Who cares for a child" for="p in people" priority="62" citation="42 CFR 435.4"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <description>A child under 18 is in the care of the caretaker and the caretaker's spouse or, with none, of the parents at home.</description>
    <dependsOn rule="MAGI-PARENTS"/>
    <action>
      caretaker = p.caretaker_id otherwise p
      carers =
        if p.age >= 18 then []
        else living_with(p, if p.caretaker_id == none then p.parents else [caretaker] + spouse_of(caretaker))
    </action>
  </rule>

  <rule id="MAGI-CARETAKER" name="Parents and caretaker relatives" for="p in people" priority="63" citation="42 CFR 435.110"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <description>Claiming the child is neither needed nor enough.</description>
    <dependsOn rule="MAGI-CARE"/>
    <action>is_parent = any(p in child.carers for child in people)</action>
  </rule>

  <rule id="MAGI-FOSTER" name="Former foster youth" for="p in people" priority="64" citation="42 CFR 435.150"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <action>is_former_foster = p.age >= 18 and p.age &lt; 26 and p.former_foster_youth</action>
  </rule>

  <rule id="MAGI-YOUNG-ADULT" name="Ages 19 and 20" for="p in people" priority="65" citation="42 CFR 435.222"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <dependsOn rule="MAGI-PARENTS"/>
    <action>
      is_young_adult =
        p.age >= 19 and p.age &lt;= 20 and (not age_options(state).young_adults_with_parent or count(living_with(p, p.parents)) > 0)
    </action>
  </rule>

  <rule id="MAGI-WORK" name="Work requirement" for="p in people" priority="66"
        citation="42 U.S.C. 1396a(xx); 42 CFR 435.551, 435.554(c)(3)"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <description>
      It does not apply to those who care for a child of 13 or under. The other exclusions, and whether it was met in past months,
      are for the agency to find.
    </description>
    <dependsOn rule="MAGI-CARE"/>
    <action>
      work_finding =
        if as_of &lt; work_requirement_starts or p.age &lt; 19 or p.age > 64 then "not_needed"
        else if any(p in child.carers and child.age &lt;= 13 for child in people) then "not_needed"
        else p.work_check
    </action>
  </rule>

  <rule id="MAGI-ADULT" name="Adults" for="p in people" priority="67" citation="42 CFR 435.119(b)"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <dependsOn rule="MAGI-PREGNANCY"/>
    <dependsOn rule="MAGI-WORK"/>
    <action>
      may_be_adult = p.age >= 19 and p.age &lt;= 64 and not p.is_pregnant
      is_adult = may_be_adult and not p.medicare and p.work_finding != "failed"
    </action>
  </rule>

  <rule id="MAGI-CHIP" name="CHIP" for="p in people" priority="68" citation="42 CFR 457.310; 42 U.S.C. 1397ll"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <dependsOn rule="MAGI-PREGNANCY"/>
    <action>
      is_chip_child = p.age &lt; 19 and p.age >= age_options(state).chip_from and not p.insured
      is_chip_pregnant = p.is_pregnant and not p.insured
    </action>
  </rule>

  <!-- The limits -->

  <function name="standard" citation="42 CFR 435.603(c)">
    <description>The state's standard for a group, or 0 if it has no such group.</description>
    <param name="group" type="STRING"/>
    <body>standards(state, group) otherwise 0</body>
  </function>

  <rule id="MAGI-STANDARDS" name="Guideline and highest standard" for="p in people" priority="70"
        citation="42 CFR 435.603(d)(4); 42 U.S.C. 9902(2)"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <description>The household's yearly guideline, and the highest Medicaid standard that is open to the person, or 0.</description>
    <dependsOn rule="MAGI-INCOME"/>
    <dependsOn rule="MAGI-CHILD"/>
    <dependsOn rule="MAGI-PREGNANCY"/>
    <dependsOn rule="MAGI-CARETAKER"/>
    <dependsOn rule="MAGI-YOUNG-ADULT"/>
    <dependsOn rule="MAGI-ADULT"/>
    <action>
      guideline = guideline_for(p.household_size)
      highest_standard = max(
        if p.is_infant or p.is_child then standard(p.age_band) else 0,
        if p.is_pregnant then standard("pregnant") else 0,
        if p.is_parent then standard("parent") else 0,
        if p.is_young_adult then standard("young_adult") else 0,
        if p.is_adult then standard("adult") else 0
      )
    </action>
  </rule>

  <function name="guideline_for" citation="42 U.S.C. 9902(2)">
    <param name="size" type="INTEGER"/>
    <body>
      figures = poverty_guidelines(state, year(as_of))
      return figures.first_person + figures.each_further * (size - 1)
    </body>
  </function>

  <function name="monthly_limit" citation="42 CFR 435.603(h)">
    <param name="p" type="RECORD" of="people"/>
    <param name="percent" type="INTEGER"/>
    <body>round_up(p.guideline * percent / 1200)</body>
  </function>

  <function name="within" citation="42 CFR 435.603(d)(1)">
    <param name="p" type="RECORD" of="people"/>
    <param name="percent" type="INTEGER"/>
    <body>percent > 0 and p.household_income &lt;= monthly_limit(p, percent)</body>
  </function>

  <function name="with_disregard" citation="42 CFR 435.603(d)(4), 457.315">
    <description>A standard with the disregard, which CHIP and a waiver always have. 0 stays 0.</description>
    <param name="percent" type="INTEGER"/>
    <body>if percent > 0 then percent + disregard else 0</body>
  </function>

  <function name="meets" citation="42 CFR 435.603(d)(4)">
    <description>Among Medicaid's standards, the disregard goes only with the highest, and with any that ties with it.</description>
    <param name="p" type="RECORD" of="people"/>
    <param name="percent" type="INTEGER"/>
    <body>within(p, percent) or (within(p, with_disregard(percent)) and percent == p.highest_standard)</body>
  </function>

  <!-- The decision -->

  <rule id="MAGI-CATEGORY" name="MAGI category" for="p in people" priority="75" citation="42 CFR 435.911(c)"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31"
        restricted="true" discloses="covered" shows="category">
    <description>The first group that the person is in, and whose limit their household's income does not exceed.</description>
    <dependsOn rule="MAGI-INCOME"/>
    <dependsOn rule="MAGI-CHILD"/>
    <dependsOn rule="MAGI-PREGNANCY"/>
    <dependsOn rule="MAGI-CARETAKER"/>
    <dependsOn rule="MAGI-FOSTER"/>
    <dependsOn rule="MAGI-YOUNG-ADULT"/>
    <dependsOn rule="MAGI-ADULT"/>
    <dependsOn rule="MAGI-CHIP"/>
    <dependsOn rule="MAGI-STANDARDS"/>
    <action>
      category =
        if p.is_infant and meets(p, standard("infant")) then "infant"
        else if p.is_child and meets(p, standard(p.age_band)) then "child"
        else if p.is_pregnant and meets(p, standard("pregnant")) then "pregnant"
        else if p.is_parent and meets(p, standard("parent")) then "parent"
        else if p.is_former_foster then "former_foster"
        else if p.is_young_adult and meets(p, standard("young_adult")) then "young_adult"
        else if p.is_adult and meets(p, standard("adult")) then "adult"
        else if p.is_adult and within(p, with_disregard(standard("waiver_adult"))) then "adult"
        else if p.is_chip_child and within(p, with_disregard(standard("chip"))) then "chip"
        else if p.is_chip_pregnant and within(p, with_disregard(standard("chip_pregnant"))) then "chip"
        else "none"
      covered = category != "none"
    </action>
  </rule>

  <rule id="MAGI-LIMIT" name="Income limit" for="p in people" priority="80" citation="42 CFR 435.603(d)"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31"
        restricted="true" discloses="eligible">
    <description>
      The limit of the person's category or, for someone in none, the highest that was open to them. Where that is CHIP's,
      medicaid_limit is Medicaid's.
    </description>
    <dependsOn rule="MAGI-INCOME"/>
    <dependsOn rule="MAGI-CHILD"/>
    <dependsOn rule="MAGI-ADULT"/>
    <dependsOn rule="MAGI-CHIP"/>
    <dependsOn rule="MAGI-STANDARDS"/>
    <dependsOn rule="MAGI-CATEGORY"/>
    <action>
      own_standard =
        if p.category == "former_foster" then 0
        else if p.category in ["chip", "none"] then p.highest_standard
        else if p.category == "child" then standard(p.age_band)
        else if p.category == "adult" and not meets(p, standard("adult")) then standard("waiver_adult")
        else standard(p.category)
      medicaid_percent = if own_standard >= p.highest_standard then with_disregard(own_standard) else own_standard
      percent =
        if p.category not in ["chip", "none"] then medicaid_percent
        else with_disregard(max(
          own_standard, if p.is_chip_child then standard("chip") else 0, if p.is_chip_pregnant then standard("chip_pregnant") else 0
        ))
      medicaid_limit = if medicaid_percent > 0 and medicaid_percent != percent then monthly_limit(p, medicaid_percent) else none
      limit = if percent > 0 then monthly_limit(p, percent) else none
      finding =
        if p.covered then (if percent > 0 then "within_limit" else "no_income_test")
        else if p.may_be_adult and within(p, with_disregard(standard("adult")))
          then (if p.medicare then "has_medicare" else "work_not_met")
        else if percent > 0 then "over_limit"
        else "no_group"
      eligible = if finding in ["within_limit", "over_limit"] then p.household_income &lt;= (limit otherwise 0) else p.covered
    </action>
  </rule>

  <rule id="MAGI-WORK-UNCHECKED" name="Adults whose work is to be checked" priority="90" citation="42 CFR 435.556"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <dependsOn rule="MAGI-WORK"/>
    <dependsOn rule="MAGI-CATEGORY"/>
    <action>work_requirement = [p for p in people if p.category == "adult" and p.work_finding == "not_made"]</action>
  </rule>

  <rule id="MAGI-DECISION" name="Anyone in a category" priority="100" citation="42 CFR 435.911(c)"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <dependsOn rule="MAGI-INCOME"/>
    <dependsOn rule="MAGI-CATEGORY"/>
    <dependsOn rule="MAGI-LIMIT"/>
    <action>
      categories = [{id: p, category: p.category} for p in people]
      results = [
        {id: p, household_size: p.household_size, household_income: p.household_income, category: p.category, eligible: p.covered}
        for p in people
      ]
      households = [
        {id: p, rule: p.household_rule, members: p.household, size: p.household_size, income: p.household_income,
         expecting: p.household_size > count(p.household),
         left_out: p.left_out, finding: p.finding, percent: p.percent, limit: p.limit, medicaid_limit: p.medicaid_limit}
        for p in people
      ]
      eligible = any(p.covered for p in people)
    </action>
  </rule>
</ruleSet>
