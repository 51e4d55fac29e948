<?xml version="1.0" encoding="UTF-8"?>
<!--
  FY2024 to FY2026 were read in the parameter files of policyengine-us 2.145.7 (PolicyEngine, AGPL-3.0), which cite the
  state's notices. Only figures were taken. Those marked "checked" agree with giannella/snap_qc (Apache-2.0).

  FY2027 is the notice GIS 26 DC045, as reported by Hunger Solutions New York and by the Community Service Society. The notice
  itself was not seen. The two reports agree, and each figure is within $1 of FY2026's raised by the CPI-U.
-->
<ruleSet name="snap-figures-ny" version="1.0.0" library="true" title="New York's SNAP utility allowances">
  <description>New York's monthly utility allowances for fiscal years 2024 to 2027.</description>

  <table name="utility_allowances" file="tables/utility-allowances.csv" citation="7 CFR 273.9(d)(6)(iii); 18 NYCRR 387.12(f)(3)(v)">
    <description>In place of the real bills.</description>
    <key name="class" type="ENUM"/>
    <key name="region" type="ENUM"/>
    <column name="amount" type="AMOUNT"/>
  </table>

  <table name="phone_allowance" file="tables/phone-allowance.csv" citation="7 CFR 273.9(d)(6)(iii); 18 NYCRR 387.12(f)(3)(v)">
    <description>The same in every region.</description>
    <column name="amount" type="AMOUNT"/>
  </table>
</ruleSet>
