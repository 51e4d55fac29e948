<?xml version="1.0" encoding="UTF-8"?>
<!--
  The rows that Alaska, Hawaii and Illinois add to the tables of snap-figures, from the same sources.

  The minimum allotments are 8% of the one-person maximum. USDA starts from an unrounded cost, so its own may differ by $1.

  Illinois's FY2024 deduction, $7 under the federal amount, is inferred from USDA's FY2024 SNAP Quality Control public-use file.
  Its later ones lie between that and the federal amount, which PolicyEngine gives it.
-->
<ruleSet>
  <table name="standard_deductions" overrides="true" file="tables/standard-deductions.csv" citation="7 CFR 273.9(d)(1)"/>
  <table name="shelter_cap" overrides="true" file="tables/shelter-cap.csv" citation="7 CFR 273.9(d)(6)(ii)"/>
  <table name="maximum_allotments" overrides="true" file="tables/maximum-allotments.csv" citation="7 CFR 272.7(b), 273.10(e)(4)"/>
  <table name="allotment" overrides="true" file="tables/allotment.csv" citation="7 U.S.C. 2012(u), 2017(a)"/>
</ruleSet>
