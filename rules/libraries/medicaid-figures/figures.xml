<?xml version="1.0" encoding="UTF-8"?>
<!--
  The standards are those of CMS's table "Medicaid, CHIP, and BHP Eligibility Levels", which gives state decisions as of
  2023-12-01. Three kinds of row are provisional, with ranges that are this pack's own:

  - A standard that the state sets in dollars. CMS prints it as one percentage, though it differs with the household's size and
    shrinks as the guideline rises, by up to a sixth from 2023 to 2027. The range is 30% either way, rounded outwards.
  - A waiver that covers "some more adults". CMS gives no figure, so the two readings are no cover, and cover up to 200%.
  - California's CHIP, which covers only some children under 2 and those of three counties.
-->
<ruleSet name="medicaid-figures" version="1.0.0" library="true" title="Medicaid and CHIP standards">
  <description>Each state's income standards and options, and the day on which the work requirement starts.</description>

  <table name="standards" file="tables/standards.csv" citation="CMS, Medicaid, CHIP, and BHP Eligibility Levels">
    <description>Each group's income standard, in percent of the poverty guideline, before the disregard.</description>
    <key name="state" type="ENUM" fallback="other"/>
    <key name="group" type="ENUM"/>
    <column name="percent" type="INTEGER" optional="true"/>
  </table>

  <table name="age_options" citation="42 CFR 435.118, 435.222, 457.320(a)(2)">
    <description>
      The age at which the infants' standard ends, the age at which CHIP starts, and whether the group for ages 19 and 20 is
      only for those who live with a parent.
    </description>
    <key name="state" type="ENUM" fallback="other"/>
    <column name="infants_under" type="INTEGER"/>
    <column name="chip_from" type="INTEGER"/>
    <column name="young_adults_with_parent" type="BOOLEAN"/>
    <row>other | 1 | 0 | false</row>
    <row>DE    | 1 | 1 | false</row>
    <row>FL    | 1 | 1 | false</row>
    <row>IA    | 1 | 1 | false</row>
    <row>MN    | 2 | 0 | false</row>
    <row>NY    | 1 | 0 | true</row>
    <row>WI    | 1 | 1 | false</row>
  </table>

  <table name="pregnancy_option" citation="42 CFR 435.603(b); New York Social Services Law 366(1)(a)(3)">
    <description>How many of a pregnant person's expected children count in other people's households: 0, 1 or no limit.</description>
    <key name="state" type="ENUM" fallback="other"/>
    <column name="babies" type="INTEGER" unlimited="true"/>
    <row>NY | no limit</row>
    <row provisional="It is not known whether this state counts expected children in other people's households.">other | no limit (or 0)</row>
  </table>

  <table name="student_option" citation="42 CFR 435.603(f)(3)(iv)">
    <description>Whether a full-time student of 19 or 20 counts as a child in the household rules.</description>
    <key name="state" type="ENUM" fallback="other"/>
    <column name="counted" type="BOOLEAN"/>
    <row>NY | true</row>
    <row provisional="It is not known whether this state counts full-time students of 19 and 20 as children.">other | true (or false)</row>
  </table>

  <constant name="disregard" type="INTEGER" citation="42 CFR 435.603(d)(4)">5</constant>
  <constant name="work_requirement_starts" type="DATE" citation="42 U.S.C. 1396a(xx)(1)">2027-01-01</constant>
</ruleSet>
