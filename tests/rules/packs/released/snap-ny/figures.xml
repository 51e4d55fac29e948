<?xml version="1.0" encoding="UTF-8"?>
<!-- Each period is a federal fiscal year, from FY2024 to FY2027. Amounts are monthly unless a table says otherwise. -->
<ruleSet>
  <table name="poverty_guideline" citation="42 U.S.C. 9902(2); 7 CFR 273.9(a)(3)">
    <description>Dollars a year. A fiscal year uses the guideline of the calendar year in which it starts.</description>
    <column name="first_person" type="AMOUNT"/>
    <column name="each_further_person" type="AMOUNT"/>
    <period effectiveDate="2023-10-01" endDate="2024-09-30"><row>14580 | 5140</row></period>
    <period effectiveDate="2024-10-01" endDate="2025-09-30"><row>15060 | 5380</row></period>
    <period effectiveDate="2025-10-01" endDate="2026-09-30"><row>15650 | 5500</row></period>
    <period effectiveDate="2026-10-01" endDate="2027-09-30"><row>15960 | 5680</row></period>
  </table>

  <table name="standard_deductions" citation="7 CFR 273.9(d)(1); 18 NYCRR 387.12(a)">
    <description>By household size.</description>
    <key name="size" type="INTEGER" match="from"/>
    <column name="amount" type="AMOUNT"/>
    <period effectiveDate="2023-10-01" endDate="2024-09-30">
      <row>1 | 198</row>
      <row>4 | 208</row>
      <row>5 | 244</row>
      <row>6 | 279</row>
    </period>
    <period effectiveDate="2024-10-01" endDate="2025-09-30">
      <row>1 | 204</row>
      <row>4 | 217</row>
      <row>5 | 254</row>
      <row>6 | 291</row>
    </period>
    <period effectiveDate="2025-10-01" endDate="2026-09-30">
      <row>1 | 209</row>
      <row>4 | 223</row>
      <row>5 | 261</row>
      <row>6 | 299</row>
    </period>
    <period effectiveDate="2026-10-01" endDate="2027-09-30">
      <row>1 | 217</row>
      <row>4 | 229</row>
      <row>5 | 268</row>
      <row>6 | 308</row>
    </period>
  </table>

  <table name="shelter_cap" citation="7 CFR 273.9(d)(6)(ii)">
    <description>The largest shelter deduction, unless a member is elderly or disabled.</description>
    <column name="amount" type="AMOUNT"/>
    <period effectiveDate="2023-10-01" endDate="2024-09-30"><row>672</row></period>
    <period effectiveDate="2024-10-01" endDate="2025-09-30"><row>712</row></period>
    <period effectiveDate="2025-10-01" endDate="2026-09-30"><row>744</row></period>
    <period effectiveDate="2026-10-01" endDate="2027-09-30"><row>769</row></period>
  </table>

  <table name="utility_allowances" citation="7 CFR 273.9(d)(6)(iii); 18 NYCRR 387.12(f)(3)(v)">
    <description>In place of the real bills.</description>
    <key name="class" type="ENUM"/>
    <key name="region" type="ENUM"/>
    <column name="amount" type="AMOUNT"/>
    <period effectiveDate="2023-10-01" endDate="2024-09-30">
      <row>heating_cooling | nyc            | 992</row>
      <row>heating_cooling | nassau_suffolk | 923</row>
      <row>heating_cooling | rest_of_state  | 819</row>
      <row>limited         | nyc            | 391</row>
      <row>limited         | nassau_suffolk | 363</row>
      <row>limited         | rest_of_state  | 332</row>
    </period>
    <period effectiveDate="2024-10-01" endDate="2025-09-30">
      <row>heating_cooling | nyc            | 1034</row>
      <row>heating_cooling | nassau_suffolk |  962</row>
      <row>heating_cooling | rest_of_state  |  854</row>
      <row>limited         | nyc            |  408</row>
      <row>limited         | nassau_suffolk |  378</row>
      <row>limited         | rest_of_state  |  346</row>
    </period>
    <period effectiveDate="2025-10-01" endDate="2026-09-30">
      <row>heating_cooling | nyc            | 1062</row>
      <row>heating_cooling | nassau_suffolk |  988</row>
      <row>heating_cooling | rest_of_state  |  877</row>
      <row>limited         | nyc            |  419</row>
      <row>limited         | nassau_suffolk |  388</row>
      <row>limited         | rest_of_state  |  355</row>
    </period>
    <period effectiveDate="2026-10-01" endDate="2027-09-30"
            provisional="New York's FY2027 utility allowances are not yet in this pack, so FY2026's stand in.">
      <row>heating_cooling | nyc            | 1062</row>
      <row>heating_cooling | nassau_suffolk |  988</row>
      <row>heating_cooling | rest_of_state  |  877</row>
      <row>limited         | nyc            |  419</row>
      <row>limited         | nassau_suffolk |  388</row>
      <row>limited         | rest_of_state  |  355</row>
    </period>
  </table>

  <table name="phone_allowance" citation="7 CFR 273.9(d)(6)(iii); 18 NYCRR 387.12(f)(3)(v)">
    <description>The same in every region.</description>
    <column name="amount" type="AMOUNT"/>
    <period effectiveDate="2023-10-01" endDate="2024-09-30"><row>31</row></period>
    <period effectiveDate="2024-10-01" endDate="2025-09-30"><row>31</row></period>
    <period effectiveDate="2025-10-01" endDate="2026-09-30"><row>32</row></period>
    <period effectiveDate="2026-10-01" endDate="2027-09-30"
            provisional="New York's FY2027 utility allowances are not yet in this pack, so FY2026's stand in."><row>32</row></period>
  </table>

  <table name="asset_limits" citation="7 U.S.C. 2014(g)(1); 7 CFR 273.8(b)">
    <description>Balances, not monthly amounts.</description>
    <column name="standard" type="AMOUNT"/>
    <column name="elderly_or_disabled" type="AMOUNT"/>
    <period effectiveDate="2023-10-01" endDate="2024-09-30"><row>2750 | 4250</row></period>
    <period effectiveDate="2024-10-01" endDate="2025-09-30"><row>3000 | 4500</row></period>
    <period effectiveDate="2025-10-01" endDate="2026-09-30"><row>3000 | 4500</row></period>
    <period effectiveDate="2026-10-01" endDate="2027-09-30"><row>3000 | 4750</row></period>
  </table>

  <table name="maximum_allotments" citation="7 U.S.C. 2012(u); 7 CFR 273.10(e)(4)">
    <description>For households of up to eight.</description>
    <key name="size" type="INTEGER"/>
    <column name="amount" type="AMOUNT"/>
    <period effectiveDate="2023-10-01" endDate="2024-09-30">
      <row>1 |  291</row>
      <row>2 |  535</row>
      <row>3 |  766</row>
      <row>4 |  973</row>
      <row>5 | 1155</row>
      <row>6 | 1386</row>
      <row>7 | 1532</row>
      <row>8 | 1751</row>
    </period>
    <period effectiveDate="2024-10-01" endDate="2025-09-30">
      <row>1 |  292</row>
      <row>2 |  536</row>
      <row>3 |  768</row>
      <row>4 |  975</row>
      <row>5 | 1158</row>
      <row>6 | 1390</row>
      <row>7 | 1536</row>
      <row>8 | 1756</row>
    </period>
    <period effectiveDate="2025-10-01" endDate="2026-09-30">
      <row>1 |  298</row>
      <row>2 |  546</row>
      <row>3 |  785</row>
      <row>4 |  994</row>
      <row>5 | 1183</row>
      <row>6 | 1421</row>
      <row>7 | 1571</row>
      <row>8 | 1789</row>
    </period>
    <period effectiveDate="2026-10-01" endDate="2027-09-30">
      <row>1 |  306</row>
      <row>2 |  562</row>
      <row>3 |  808</row>
      <row>4 | 1023</row>
      <row>5 | 1217</row>
      <row>6 | 1463</row>
      <row>7 | 1616</row>
      <row>8 | 1841</row>
    </period>
  </table>

  <table name="allotment" citation="7 U.S.C. 2012(u), 2017(a); 7 CFR 273.10(e)(2)(ii)(C)">
    <description>The step for each person after the eighth, and the published minimum for one or two people.</description>
    <column name="each_further_person" type="AMOUNT"/>
    <column name="minimum" type="AMOUNT"/>
    <period effectiveDate="2023-10-01" endDate="2024-09-30"><row>219 | 23</row></period>
    <period effectiveDate="2024-10-01" endDate="2025-09-30"><row>220 | 23</row></period>
    <period effectiveDate="2025-10-01" endDate="2026-09-30"><row>218 | 24</row></period>
    <period effectiveDate="2026-10-01" endDate="2027-09-30"><row>225 | 25</row></period>
  </table>

  <table name="allotment_ceiling" citation="7 U.S.C. 2012(u)(2)(I)">
    <description>No household gets more, from FY2026.</description>
    <column name="amount" type="AMOUNT"/>
    <period effectiveDate="2025-10-01" endDate="2026-09-30"><row>3777</row></period>
    <period effectiveDate="2026-10-01" endDate="2027-09-30"><row>3887</row></period>
  </table>
</ruleSet>
