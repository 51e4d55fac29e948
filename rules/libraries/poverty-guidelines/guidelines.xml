<?xml version="1.0" encoding="UTF-8"?>
<!--
  The Department of Health and Human Services publishes these figures in the Federal Register each January. They were read in
  the parameter files of policyengine-us 2.145.7 (PolicyEngine, AGPL-3.0), which cite those notices. Only figures were taken.

  2027's figures are not yet published, so 2026's stand in. HHS raises the guidelines by the last year's rise in the CPI-U
  (42 U.S.C. 9902(2)), and that index was 3.5% higher in June 2026 than a year before. So the least is 2026's figure. The most is
  6% above it, rounded up to $10. That leaves room for faster inflation, and for HHS's rounding, which moves the two columns
  unevenly: from 2023 to 2026 their yearly rises lay between 1.9% and 4.8%.
-->
<ruleSet name="poverty-guidelines" version="1.0.0" library="true" title="HHS poverty guidelines">
  <description>The federal poverty guidelines for 2023 to 2027. Each program says on which day it adopts a year's figures.</description>

  <table name="poverty_guidelines" file="tables/guidelines.csv" citation="42 U.S.C. 9902(2)">
    <description>Dollars a year. Alaska and Hawaii have rows of their own; every other state, and DC, takes "contiguous".</description>
    <key name="region" type="ENUM" fallback="contiguous"/>
    <key name="year" type="INTEGER"/>
    <column name="first_person" type="AMOUNT"/>
    <column name="each_further" type="AMOUNT"/>
  </table>
</ruleSet>
