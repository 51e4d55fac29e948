<?xml version="1.0" encoding="UTF-8"?>
<!--
  Federal rules were read in 7 CFR part 273. What is cited to the Source Book is New York's practice, from OTDA's SNAP Source Book of
  September 2025. Where the regulation says "no later than", these rules take that very day.
-->
<ruleSet name="snap-periods" version="1.0.0" library="true" title="A SNAP case over time">
  <description>
    The first month, deadlines, changes, claims and restored benefits. A pack that imports this gives the outputs monthly_benefit,
    gross_income, earned_income_deduction, utility_allowance and categorically_eligible, and a fact or an output household_size. It
    has the fact assets, and the functions case_state(), rent() and has_only_elderly_or_disabled_adults().
  </description>

  <import pack="snap-figures" version="1.0.0" hash="sha256:76e6e8a28ed28dac"/>

  <overTime pays="monthly_benefit">
    <condition name="liquid_resources" type="AMOUNT" minimum="0" optional="true" absent="none">
      <description>Cash, bank accounts, savings certificates and lump sums. With none, all the assets are taken to be liquid</description>
    </condition>
    <condition name="destitute_farmworker" type="BOOLEAN" absent="false">
      <description>Whether this is a destitute migrant or seasonal farmworker household (7 CFR 273.10(e)(3))</description>
    </condition>

    <table name="proration_practice" citation="7 CFR 273.10(a)(1)(ii); New York SNAP Source Book">
      <description>Whether a state prorates over the month's real length, and not over 30 days. With none, it has not said.</description>
      <key name="state" type="ENUM" fallback="other"/>
      <column name="uses_actual_days" type="BOOLEAN" optional="true"/>
      <row>NY | false</row>
      <row>other | none</row>
    </table>

    <constant name="least_first_payment" type="AMOUNT" citation="7 CFR 273.10(a)(1)(iii)(C), (e)(2)(ii)(B)">10</constant>
    <constant name="expedited_income" type="AMOUNT" citation="7 CFR 273.2(i)(1)(i)">150</constant>
    <constant name="expedited_resources" type="AMOUNT" citation="7 CFR 273.2(i)(1)(i), (ii)">100</constant>

    <function name="is_timely_renewal" citation="7 CFR 273.10(a)(2), 273.14(e)">
      <description>A renewal that is filed before the old period ends begins on the first of the next month.</description>
      <body>period.event == "RecertificationSubmitted" and day(period.first_day) == 1</body>
    </function>

    <function name="issued_at_first" citation="7 CFR 273.10(a)(1)(iii)(C)">
      <param name="prorated" type="AMOUNT"/>
      <body>if prorated &lt; least_first_payment then 0 else prorated</body>
    </function>

    <function name="certification_end" citation="7 CFR 273.10(f)">
      <param name="start" type="DATE"/>
      <body>
        if period.last_day &lt; add_months(start, 12) then end_of_month(period.last_day)
        else min(end_of_month(period.last_day), add_days(add_months(start, if has_only_elderly_or_disabled_adults() then 24 else 12), -1))
      </body>
    </function>

    <function name="renewal_day" citation="7 CFR 273.14(c)(2)">
      <param name="last" type="DATE"/>
      <body>add_days(start_of_month(last), 14)</body>
    </function>

    <event name="PaymentsStarted">
      <review id="SNAP-PRORATION-REVIEW" citation="7 CFR 273.10(a)(1)(ii)"
              when='not (closed otherwise false) and proration_practice(case_state()) == none and over_thirty_days != over_actual_days'>
        <dependsOn rule="SNAP-PRORATION"/>
        <dependsOn rule="SNAP-CLOSED"/>
        The first month's amount depends on whether this state prorates over 30 days or over the month's real length, which the rules do not say.
      </review>
    </event>

    <rule id="SNAP-PRORATION" name="The first month" priority="20" appliesToEvent="PaymentsStarted" shows="payment">
      <citation>7 CFR 273.10(a)(1)(ii), (iii)</citation>
      <description>The first month is paid from the day of application, rounded down. Under $10 nothing is issued, but the household is approved.</description>
      <dependsOn rule="SNAP-CLOSED"/>
      <action>
        month_length = day(end_of_month(this_month.first_day))
        over_thirty_days = issued_at_first(round_down(this_month.amount * (31 - min(day(this_month.first_day), 30)) / 30))
        over_actual_days = issued_at_first(round_down(this_month.amount * (month_length + 1 - day(this_month.first_day)) / month_length))
        payment = if (closed otherwise false) then 0 else if (proration_practice(case_state()) otherwise false) then over_actual_days else over_thirty_days
      </action>
      <exception citation="7 CFR 273.10(a)(2)" description="A timely renewal has no initial month.">
        <when>this_month.number == 1 and is_timely_renewal()</when>
        <action>payment = this_month.amount</action>
      </exception>
    </rule>

    <rule id="SNAP-CLOSED" name="A denied or closed case must apply again" priority="10" appliesToEvent="PaymentsStarted" shows="closed">
      <citation>7 CFR 273.10(a)(3), (f)(4), 273.14(a)</citation>
      <description>
        One application serves its own month and the next. After that, new figures alone do not open a case again. A simplified
        reporter that stayed over its limit without saying so owes every later month in full, where the state has that practice.
      </description>
      <when>
        this_month.number > 2 and (
          not (this_month.has_new_facts or this_month.is_corrected)
          or (this_month.unreported and simplified_reporting and simplified_practice(case_state()).owes_later_months))
      </when>
      <action>closed = true</action>
    </rule>

    <rule id="SNAP-EXPEDITED" name="Expedited service" priority="10" appliesToEvent="PeriodOpened">
      <citation>7 CFR 273.2(i)(1)</citation>
      <description>Any one of the three tests is enough. It changes the timing, and never the amount.</description>
      <action>
        liquid = liquid_resources otherwise assets
        expedited = first_month.eligible and not is_timely_renewal() and (
          first_month.gross_income + liquid &lt; rent() + first_month.utility_allowance
          or (liquid &lt;= expedited_resources and (first_month.gross_income &lt; expedited_income or destitute_farmworker)))
      </action>
    </rule>

    <rule id="SNAP-DEADLINE" name="The deadline" priority="20" appliesToEvent="PeriodOpened">
      <citation>7 CFR 273.2(g)(1), (3), (i)(3)(i), 273.14(d)</citation>
      <description>The day by which the benefit must be usable, or a denial be sent. A timely renewal is decided before the old period ends.</description>
      <dependsOn rule="SNAP-EXPEDITED"/>
      <action>decision_due = add_days(period.first_day, if is_timely_renewal() then -1 else if expedited then 7 else 30)</action>
    </rule>

    <rule id="SNAP-FIRST-ISSUE" name="The first issue" priority="30" appliesToEvent="PeriodOpened">
      <citation>7 CFR 273.2(i)(4)(iii)(C)</citation>
      <description>With expedited service, a household that applies after the 15th gets its first two months together.</description>
      <dependsOn rule="SNAP-EXPEDITED"/>
      <when>first_month.eligible or second_month.eligible</when>
      <action>
        first_issue_months = if day(period.first_day) > 15 and second_month.eligible and expedited then 2 else 1
        first_issue = first_month.payment + (if first_issue_months == 2 or not first_month.eligible then second_month.payment else 0)
      </action>
    </rule>

    <rule id="SNAP-CERTIFICATION" name="The certification period" priority="40" appliesToEvent="PeriodOpened">
      <citation>7 CFR 273.10(e)(2)(iv), (f), 273.14(c)(2)</citation>
      <description>Whole months from the first eligible one: at most 12, or 24 where every adult is elderly or disabled. A longer period stands for several.</description>
      <when>first_month.eligible or second_month.eligible</when>
      <action>
        certified_from = if first_month.eligible then start_of_month(period.first_day) else month_after(period.first_day)
        certified_to = certification_end(certified_from)
        renewal_due = renewal_day(certified_to)
      </action>
    </rule>

    <output name="expedited" description="Expedited service"/>
    <output name="decision_due" description="The day by which the agency must act"/>
    <output name="first_issue" description="The first amount issued"/>
    <output name="first_issue_months" description="The months that the first issue covers"/>
    <output name="certified_from" description="First day of certification"/>
    <output name="certified_to" restricted="true" description="Last day of certification"/>
    <output name="renewal_due" restricted="true" description="The day by which to renew"/>
  </overTime>
</ruleSet>
