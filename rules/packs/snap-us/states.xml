<?xml version="1.0" encoding="UTF-8"?>
<!--
  The figures that differ by state, or by the day on which a law took effect.

  They were read in the parameter files of policyengine-us 2.145.7 (PolicyEngine, AGPL-3.0), which cite USDA's tables, its
  State Options Reports and the states' notices. Only figures were taken. A row whose note is "checked" agrees with
  giannella/snap_qc (Apache-2.0) and, outside Alaska and Hawaii, with USDA's FY2024 SNAP Quality Control public-use file. In a row
  that is "corrected", those contradict PolicyEngine, and the row follows them. A state's choices are the last ones known.
-->
<ruleSet>
  <table name="status_eligibility" file="tables/immigration.csv" citation="7 CFR 273.4(a); 7 U.S.C. 2015(f)">
    <description>
      Whether an immigration status is eligible: yes, no or after_wait. Pub. L. 119-21 sec. 10108 closed SNAP to four statuses
      from 2025-07-04, and California applied it from 2026-04-01 (ACL 25-92).
    </description>
    <key name="state" type="ENUM" fallback="other"/>
    <key name="status" type="ENUM"/>
    <column name="eligibility" type="ENUM"/>
  </table>

  <table name="time_limit_rules" file="tables/time-limit.csv" citation="7 CFR 273.24(c); Pub. L. 119-21 sec. 10102">
    <description>Whom the time limit spares. California applied the changes of 2025 later, and Alaska kept most old exemptions for a year.</description>
    <key name="state" type="ENUM" fallback="other"/>
    <column name="exempt_from_age" type="INTEGER"/>
    <column name="child_under" type="INTEGER"/>
    <column name="homeless_veteran_foster_exempt" type="BOOLEAN"/>
    <column name="american_indian_exempt" type="BOOLEAN"/>
  </table>

  <table name="state_options" file="tables/state-options.csv" citation="7 CFR 273.9(c)(17), (d)(6)(iii); 273.11(b)(3), (c)(3)">
    <description>
      Whether child support paid is an exclusion or a deduction; how much counts of the income of a member whose status is other
      (prorate, all, or all_for_gross_test); the costs allowed for self-employment; and whether the limited allowance covers a phone.
    </description>
    <key name="state" type="ENUM"/>
    <column name="child_support" type="ENUM"/>
    <column name="other_status_income" type="ENUM"/>
    <column name="self_employment_percent" type="DECIMAL"/>
    <column name="self_employment_actual_costs" type="BOOLEAN"/>
    <column name="phone_in_limited" type="BOOLEAN"/>
  </table>

  <!-- A disputed row's other reading is PolicyEngine's figure or, before 2024, the figure that followed it. -->
  <table name="standard_medical_deduction" file="tables/medical-standards.csv" citation="7 U.S.C. 2026(b)">
    <description>A state's flat medical deduction under a waiver, with the first $35 already taken off. Most states have none.</description>
    <key name="state" type="ENUM" fallback="other"/>
    <column name="amount" type="AMOUNT"/>
  </table>

  <!--
    An FY2027 stand-in is FY2026's figure raised by June's CPI-U (333.952 / 322.561), which gives each FY2027 figure that has been
    reported to within $1. Its range is from 16.4% under FY2026's figure to 13.1% over it, rounded outwards. Every October change
    of a state's heating allowance in the two years before lay in that range. The smaller standards are given the same range.
    Idaho's other reading for FY2026 is its FY2025 figure, raised as its heating allowance was.
  -->
  <table name="utility_standards" file="tables/utility-standards.csv" citation="7 CFR 273.9(d)(6)(iii)">
    <description>
      The area is a state or, in Alaska, a utility area. 0 means that it has no such standard. New York's standards are in
      utility_allowances and phone_allowance.
    </description>
    <key name="area" type="ENUM"/>
    <key name="size" type="INTEGER" match="from"/>
    <column name="heating_cooling" type="AMOUNT"/>
    <column name="limited" type="AMOUNT"/>
    <column name="electricity" type="AMOUNT"/>
    <column name="gas_fuel" type="AMOUNT"/>
    <column name="water" type="AMOUNT"/>
    <column name="sewer" type="AMOUNT"/>
    <column name="trash" type="AMOUNT"/>
    <column name="phone" type="AMOUNT"/>
  </table>

  <table name="homeless_deduction" file="tables/homeless-deduction.csv" citation="7 U.S.C. 2014(e)(6)(D); 7 CFR 273.9(d)(6)(i)">
    <description>The same in every state.</description>
    <column name="amount" type="AMOUNT"/>
  </table>

  <!-- A disputed row's other reading is that of giannella/snap_qc, which gives years and no days. -->
  <table name="broad_based_rules" file="tables/broad-based-rules.csv" citation="7 CFR 273.2(j)(2)(i)(C), (ii)">
    <description>
      Each state's broad-based categorical eligibility. A percent is of the poverty guideline, and none means no gross income
      limit. elderly_disabled_members says whether any counted member, or all, must be elderly or disabled. A year's
      guideline is used from guideline_month. Where offered is false, the other cells mean nothing.
    </description>
    <key name="state" type="ENUM"/>
    <column name="offered" type="BOOLEAN"/>
    <column name="percent" type="DECIMAL"/>
    <column name="percent_earned" type="DECIMAL"/>
    <column name="percent_dependent_care" type="DECIMAL"/>
    <column name="percent_elderly_disabled" type="DECIMAL" optional="true"/>
    <column name="elderly_disabled_members" type="ENUM"/>
    <column name="net_test" type="BOOLEAN"/>
    <column name="net_test_elderly_disabled" type="BOOLEAN"/>
    <column name="asset_limit" type="AMOUNT" unlimited="true"/>
    <column name="guideline_month" type="INTEGER"/>
  </table>
</ruleSet>
