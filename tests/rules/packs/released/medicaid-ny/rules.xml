<?xml version="1.0" encoding="UTF-8"?>
<!-- The rules end with 2026: a work requirement for adults starts on 2027-01-01, and this pack does not hold it. -->
<ruleSet>
  <event name="ApplicationSubmitted" entry="true" description="A person applies. Each category that fits is tried."/>
  <event name="RenewalSubmitted" entry="true" description="A person renews, under the same tests."/>
  <event name="FinalEligibilityDecision" final="true" description="The first category that was met is chosen."/>

  <table name="poverty_guideline" citation="42 U.S.C. 9902(2)">
    <description>Dollars a year, from 1 January.</description>
    <column name="first_person" type="AMOUNT"/>
    <column name="each_further_person" type="AMOUNT"/>
    <period effectiveDate="2023-01-01" endDate="2023-12-31"><row>14580 | 5140</row></period>
    <period effectiveDate="2024-01-01" endDate="2024-12-31"><row>15060 | 5380</row></period>
    <period effectiveDate="2025-01-01" endDate="2025-12-31"><row>15650 | 5500</row></period>
    <period effectiveDate="2026-01-01" endDate="2026-12-31"><row>15960 | 5680</row></period>
  </table>

  <function name="monthly_limit" citation="42 CFR 435.603(d)">
    <description>The shares in the rules already hold the five-point disregard.</description>
    <param name="share" type="DECIMAL"/>
    <body>
      guideline = poverty_guideline()
      return round_up((guideline.first_person + guideline.each_further_person * (household_size - 1)) * share / 12)
    </body>
  </function>

  <rule id="MA-INFANT" name="Income limit for infants" priority="10"
        appliesToEvent="ApplicationSubmitted RenewalSubmitted" effectiveDate="2023-01-01" endDate="2026-12-31">
    <citation>42 CFR 435.118; Social Services Law 366(1)(b)(2)</citation>
    <when>age == 0</when>
    <action>qualifies = monthly_magi &lt;= monthly_limit(223%)</action>
  </rule>

  <rule id="MA-CHILD" name="Income limit for children" priority="20"
        appliesToEvent="ApplicationSubmitted RenewalSubmitted" effectiveDate="2023-01-01" endDate="2026-12-31">
    <citation>42 CFR 435.118; Social Services Law 366(1)(b)(3)</citation>
    <when>age >= 1 and age &lt;= 18</when>
    <action>qualifies = monthly_magi &lt;= monthly_limit(154%)</action>
  </rule>

  <rule id="MA-PREGNANT" name="Income limit in pregnancy" priority="30"
        appliesToEvent="ApplicationSubmitted RenewalSubmitted" effectiveDate="2023-01-01" endDate="2026-12-31">
    <citation>42 CFR 435.116; Social Services Law 366(1)(b)(2)</citation>
    <when>pregnant</when>
    <action>qualifies = monthly_magi &lt;= monthly_limit(223%)</action>
  </rule>

  <rule id="MA-PARENT" name="Income limit for parents and caretakers" priority="40"
        appliesToEvent="ApplicationSubmitted RenewalSubmitted" effectiveDate="2023-01-01" endDate="2026-12-31">
    <citation>42 CFR 435.110; Social Services Law 366(1)(b)</citation>
    <when>parent</when>
    <action>qualifies = monthly_magi &lt;= monthly_limit(138%)</action>
  </rule>

  <rule id="MA-YOUNG-ADULT" name="Income limit for young adults who live with a parent" priority="50"
        appliesToEvent="ApplicationSubmitted RenewalSubmitted" effectiveDate="2023-01-01" endDate="2026-12-31">
    <citation>42 CFR 435.222; Department of Health 13 ADM-03</citation>
    <when>age >= 19 and age &lt;= 20 and lives_with_parent</when>
    <action>qualifies = monthly_magi &lt;= monthly_limit(155%)</action>
  </rule>

  <rule id="MA-ADULT" name="Income limit for adults under 65" priority="60"
        appliesToEvent="ApplicationSubmitted RenewalSubmitted" effectiveDate="2023-01-01" endDate="2026-12-31">
    <citation>42 CFR 435.119; Social Services Law 366(1)(b)</citation>
    <when>age >= 19</when>
    <action>qualifies = monthly_magi &lt;= monthly_limit(138%)</action>
    <exception citation="42 CFR 435.119(b)(1)" description="The adult group ends at 65.">
      <when>age > 64</when>
      <action>qualifies = false</action>
    </exception>
  </rule>

  <rule id="MA-TESTED" name="All categories tried" priority="70" eventTrigger="FinalEligibilityDecision"
        appliesToEvent="ApplicationSubmitted RenewalSubmitted" effectiveDate="2023-01-01" endDate="2026-12-31"
        citation="42 CFR 435.911"/>

  <rule id="MA-CATEGORY" name="MAGI category" priority="10" appliesToEvent="FinalEligibilityDecision"
        effectiveDate="2023-01-01" endDate="2026-12-31">
    <citation>42 CFR 435.911(c); Social Services Law 366(1)(b)</citation>
    <dependsOn rule="MA-INFANT"/>
    <dependsOn rule="MA-CHILD"/>
    <dependsOn rule="MA-PREGNANT"/>
    <dependsOn rule="MA-PARENT"/>
    <dependsOn rule="MA-YOUNG-ADULT"/>
    <dependsOn rule="MA-ADULT"/>
    <action>
      category =
        if MA-INFANT.qualifies otherwise false then "infant"
        else if MA-CHILD.qualifies otherwise false then "child"
        else if MA-PREGNANT.qualifies otherwise false then "pregnant"
        else if MA-PARENT.qualifies otherwise false then "parent"
        else if MA-YOUNG-ADULT.qualifies otherwise false then "young_adult"
        else if MA-ADULT.qualifies otherwise false then "adult"
        else "none"
      eligible =
        MA-INFANT.qualifies otherwise false
        or MA-CHILD.qualifies otherwise false
        or MA-PREGNANT.qualifies otherwise false
        or MA-PARENT.qualifies otherwise false
        or MA-YOUNG-ADULT.qualifies otherwise false
        or MA-ADULT.qualifies otherwise false
    </action>
  </rule>
</ruleSet>
