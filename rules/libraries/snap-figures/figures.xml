<?xml version="1.0" encoding="UTF-8"?>
<!--
  USDA publishes these figures in its yearly cost-of-living memo. They were read in the parameter files of policyengine-us
  2.145.7 (PolicyEngine, AGPL-3.0), which cite the memos. Only figures were taken. USDA's FY2024 SNAP Quality Control
  public-use file bears out the FY2024 figures. The FY2026 ceiling is PolicyEngine's derivation from the statute.
-->
<ruleSet name="snap-figures" version="1.0.0" library="true" title="Federal SNAP figures">
  <description>
    SNAP's federal figures for the 48 contiguous states and DC, for fiscal years 2024 to 2027. A pack for another area adds its rows.
    Amounts are monthly unless a table says otherwise.
  </description>

  <import pack="poverty-guidelines" version="1.0.0" hash="sha256:5e644f5681c260c3"/>

  <constant name="guideline_year" type="INTEGER" citation="7 CFR 273.9(a)(3)" effectiveDate="2023-10-01" endDate="2024-09-30">2023</constant>
  <constant name="guideline_year" type="INTEGER" citation="7 CFR 273.9(a)(3)" effectiveDate="2024-10-01" endDate="2025-09-30">2024</constant>
  <constant name="guideline_year" type="INTEGER" citation="7 CFR 273.9(a)(3)" effectiveDate="2025-10-01" endDate="2026-09-30">2025</constant>
  <constant name="guideline_year" type="INTEGER" citation="7 CFR 273.9(a)(3)" effectiveDate="2026-10-01" endDate="2027-09-30">2026</constant>

  <constant name="gross_income_percent" type="DECIMAL" citation="7 CFR 273.9(a)(1)">130%</constant>
  <constant name="net_income_percent" type="DECIMAL" citation="7 CFR 273.9(a)(2)">100%</constant>
  <constant name="earned_income_percent" type="DECIMAL" citation="7 CFR 273.9(d)(2)">20%</constant>
  <constant name="medical_threshold" type="AMOUNT" citation="7 CFR 273.9(d)(3)">35</constant>
  <constant name="contribution_percent" type="DECIMAL" citation="7 CFR 273.10(e)(2)(ii)(A)">30%</constant>

  <table name="standard_deductions" file="tables/standard-deductions.csv" citation="7 CFR 273.9(d)(1)">
    <description>By household size.</description>
    <key name="region" type="ENUM" fallback="contiguous"/>
    <key name="size" type="INTEGER" match="from"/>
    <column name="amount" type="AMOUNT"/>
  </table>

  <table name="shelter_cap" file="tables/shelter-cap.csv" citation="7 CFR 273.9(d)(6)(ii)">
    <description>The largest shelter deduction, unless a member is elderly or disabled.</description>
    <key name="region" type="ENUM" fallback="contiguous"/>
    <column name="amount" type="AMOUNT"/>
  </table>

  <table name="asset_limits" file="tables/asset-limits.csv" citation="7 U.S.C. 2014(g)(1); 7 CFR 273.8(b)">
    <description>Balances, not monthly amounts.</description>
    <column name="standard" type="AMOUNT"/>
    <column name="elderly_or_disabled" type="AMOUNT"/>
  </table>

  <table name="maximum_allotments" file="tables/maximum-allotments.csv" citation="7 U.S.C. 2012(u); 7 CFR 273.10(e)(4)">
    <description>For households of up to eight.</description>
    <key name="area" type="ENUM"/>
    <key name="size" type="INTEGER"/>
    <column name="amount" type="AMOUNT"/>
  </table>

  <table name="allotment" file="tables/allotment.csv" citation="7 U.S.C. 2012(u)(2)(I), 2017(a); 7 CFR 273.10(e)(2)(ii)(C)">
    <description>The step for each person after the eighth, the most that any household gets, and the least for one or two people.</description>
    <key name="area" type="ENUM"/>
    <column name="each_further_person" type="AMOUNT"/>
    <column name="ceiling" type="AMOUNT" unlimited="true"/>
    <column name="minimum" type="AMOUNT"/>
  </table>
</ruleSet>
