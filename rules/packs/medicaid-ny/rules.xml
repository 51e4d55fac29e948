<?xml version="1.0" encoding="UTF-8"?>
<!-- The groups are functions of one rule, so that the list of rules that decided, which restricted auditors see, does not
     tell who is pregnant or has Medicare. -->
<ruleSet>
  <event name="ApplicationSubmitted" entry="true" default="true" description="A person applies."/>
  <event name="RenewalSubmitted" entry="true" description="A person renews, under the same tests."/>
  <event name="FinalEligibilityDecision" final="true" description="From 2027, a reviewer checks the adult group's work requirement.">
    <review id="MA-WORK-REVIEW" citation="42 U.S.C. 1396a(xx); 42 CFR 435.551 to 435.556" when="work_requirement" showOutputs="true">
      The work requirement may apply to this adult. Check that they are excluded, or met it in the months that the state looks
      back on: by 80 hours of work, service or training, half-time study, or a household income of $580.
      <dependsOn rule="MA-WORK"/>
    </review>
  </event>

  <function name="monthly_limit" citation="42 CFR 435.603(d)(4)">
    <description>New York's chart adds the disregard to every group's standard.</description>
    <param name="group" type="STRING"/>
    <param name="size" type="INTEGER"/>
    <body>
      guideline = poverty_guidelines("NY", year(as_of))
      percent = (standards("NY", group) otherwise 0) + disregard
      return round_up((guideline.first_person + guideline.each_further * (size - 1)) * percent / 1200)
    </body>
  </function>

  <function name="within_limit">
    <description>A pregnant person and her baby are at least two (42 CFR 435.603(b)).</description>
    <param name="group" type="STRING"/>
    <body>
      if household_size == 1 and pregnant then monthly_magi &lt;= monthly_limit(group, 2)
      else monthly_magi &lt;= monthly_limit(group, household_size)
    </body>
  </function>

  <function name="as_infant" citation="42 CFR 435.118; Social Services Law 366(1)(b)(2)">
    <body>age == 0 and within_limit("infant")</body>
  </function>

  <function name="as_child" citation="42 CFR 435.118; Social Services Law 366(1)(b)(3)">
    <body>age >= 1 and age &lt;= 18 and within_limit(if age &lt;= 5 then "child_1_5" else "child_6_18")</body>
  </function>

  <function name="as_pregnant" citation="42 CFR 435.116; Social Services Law 366(1)(b)(2)">
    <body>pregnant and within_limit("pregnant")</body>
  </function>

  <function name="as_parent" citation="42 CFR 435.110; Social Services Law 366(1)(b)">
    <body>parent and within_limit("parent")</body>
  </function>

  <function name="as_former_foster" citation="42 CFR 435.150">
    <body>age >= 18 and age &lt; 26 and former_foster_youth</body>
  </function>

  <function name="as_young_adult" citation="42 CFR 435.222; Department of Health 13 ADM-03">
    <body>age >= 19 and age &lt;= 20 and lives_with_parent and within_limit("young_adult")</body>
  </function>

  <function name="as_adult" citation="42 CFR 435.119; Social Services Law 366(1)(b)">
    <body>age >= 19 and under_65() and within_limit("adult") and without_medicare()</body>
  </function>

  <function name="under_65" citation="42 CFR 435.119(b)(1)">
    <body>age &lt;= 64</body>
  </function>

  <function name="without_medicare" citation="42 CFR 435.119(b)(3)">
    <body>not medicare</body>
  </function>

  <rule id="MA-CATEGORY" name="MAGI category" priority="10" restricted="true" discloses="eligible"
        appliesToEvent="ApplicationSubmitted RenewalSubmitted" eventTrigger="FinalEligibilityDecision"
        effectiveDate="2023-01-01" endDate="2027-12-31">
    <citation>42 CFR 435.911(c); Social Services Law 366(1)(b)</citation>
    <description>The first group that the person is in, and whose limit the income does not exceed.</description>
    <action>
      category =
        if as_infant() then "infant"
        else if as_child() then "child"
        else if as_pregnant() then "pregnant"
        else if as_parent() then "parent"
        else if as_former_foster() then "former_foster"
        else if as_young_adult() then "young_adult"
        else if as_adult() then "adult"
        else "none"
      eligible = as_infant() or as_child() or as_pregnant() or as_parent() or as_former_foster() or as_young_adult() or as_adult()
    </action>
  </rule>

  <rule id="MA-WORK" name="Work requirement" priority="10" appliesToEvent="FinalEligibilityDecision"
        effectiveDate="2023-01-01" endDate="2027-12-31">
    <citation>42 U.S.C. 1396a(xx); 42 CFR 435.551</citation>
    <description>It applies to the adult group. Its exclusions, and whether it was met in past months, are not among the facts.</description>
    <dependsOn rule="MA-CATEGORY"/>
    <action>work_requirement = as_of >= work_requirement_starts and category == "adult"</action>
  </rule>
</ruleSet>
