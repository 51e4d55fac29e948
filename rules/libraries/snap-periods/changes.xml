<?xml version="1.0" encoding="UTF-8"?>
<!-- When a change takes effect, and from which month it is issued. Between the two lie the months that were issued wrongly. -->
<ruleSet>
  <overTime>
    <condition name="simplified_reporting" type="BOOLEAN" absent="false">
      <description>Whether the household need report a rise in income only when it passes a limit (7 CFR 273.12(a)(5))</description>
    </condition>
    <condition name="signed_report" type="BOOLEAN" absent="false" perChange="true">
      <description>Whether the change follows wholly from the household's own signed report, or from a periodic report</description>
    </condition>

    <constant name="notice_days" type="INTEGER" citation="7 CFR 273.12(c)(1)(i), (2)(i), 273.13(a)(1)">10</constant>
    <constant name="urgent_income_drop" type="AMOUNT" citation="7 CFR 273.12(c)(1)(ii)">50</constant>

    <table name="simplified_practice" citation="7 CFR 273.12(a)(5); New York SNAP Source Book">
      <description>
        With own_limit, a simplified reporter reports income over the state's limit for its kind, and not over 130% of the guideline.
        With owes_later_months, one that failed to do so owes every later month in full, even if its income fell again.
      </description>
      <key name="state" type="ENUM" fallback="other"/>
      <column name="own_limit" type="BOOLEAN"/>
      <column name="owes_later_months" type="BOOLEAN"/>
      <row>NY | true | true</row>
      <row>other | false | false</row>
    </table>

    <function name="month_after">
      <param name="d" type="DATE"/>
      <body>add_months(start_of_month(d), 1)</body>
    </function>

    <function name="whole_month_from">
      <param name="d" type="DATE"/>
      <body>month_after(add_days(d, -1))</body>
    </function>

    <function name="issue_in">
      <description>The regular issue in the month of a day.</description>
      <param name="d" type="DATE"/>
      <body>min(add_days(start_of_month(d), period.issue_day - 1), end_of_month(d))</body>
    </function>

    <function name="first_issue_from">
      <description>The month of the first regular issue on or after a day.</description>
      <param name="d" type="DATE"/>
      <body>if issue_in(d) >= d then start_of_month(d) else month_after(d)</body>
    </function>

    <function name="supplement_day" citation="7 CFR 273.12(c)(1)(ii)">
      <param name="d" type="DATE"/>
      <body>max(issue_in(d), add_days(start_of_month(d), 9))</body>
    </function>

    <function name="increase_from" citation="7 CFR 273.12(c)(1)(i), (ii)">
      <description>The first issue that is 10 days or more after the report. An urgent increase never waits past the next month.</description>
      <param name="report" type="DATE"/>
      <param name="urgent" type="BOOLEAN"/>
      <body>
        regular = first_issue_from(add_days(report, notice_days))
        return max(if urgent then min(regular, month_after(report)) else regular, start_of_month(change.on))
      </body>
    </function>

    <function name="is_ignored_report">
      <description>
        The reported day of an agency's error is either that of a report on which it did not act, or the day on which it found the
        error. It is the first if it lies no further from the change than from the correction.
      </description>
      <param name="happened" type="DATE"/>
      <param name="report" type="DATE"/>
      <param name="action_day" type="DATE"/>
      <body>days_between(happened, report) &lt;= days_between(report, action_day)</body>
    </function>

    <function name="discovery" citation="7 CFR 273.17(b), 273.18(c)(1)(i)">
      <description>The day on which an error was found. Where no later day was reported, it is the day of the correction.</description>
      <param name="by_agency" type="BOOLEAN"/>
      <param name="happened" type="DATE"/>
      <param name="report" type="DATE"/>
      <param name="action_day" type="DATE"/>
      <body>if report &lt;= happened or (by_agency and is_ignored_report(happened, report, action_day)) then action_day else report</body>
    </function>

    <function name="passes_reporting_limit" citation="7 CFR 273.12(a)(5)(v)">
      <body>
        after.household_size == 0 or before.household_size == 0 or (
          if simplified_practice(case_state()).own_limit then not after.categorically_eligible
          else after.gross_income > income_limit(case_state(), guideline_year, before.household_size, gross_income_percent))
      </body>
    </function>

    <event name="ChangeReported">
      <review id="SNAP-FIRST-OVERPAID-REVIEW" citation="7 CFR 273.18(c)(1)"
              when="is_error and not at_application and after.amount &lt; before.amount and month_after(known_from) &lt; corrected_from
                    and claim_practice(case_state()).first_month_after == none">
        <dependsOn rule="SNAP-CHANGE"/>
        <dependsOn rule="SNAP-EFFECT"/>
        The claim depends on the month from which this state counts a change that was missed, which the rules do not say.
      </review>
    </event>

    <rule id="SNAP-CHANGE" name="The kind of change" priority="10" appliesToEvent="ChangeReported">
      <citation>7 CFR 273.12(c), (d)</citation>
      <description>A change that need not be reported is no error, so it never causes a claim.</description>
      <action>
        at_application = change.on &lt;= period.first_day
        by_agency = change.cause == "agency_error"
        is_error = change.cause != "change" and (
          by_agency or at_application or after.amount > before.amount or not simplified_reporting or passes_reporting_limit())
        is_decrease = after.amount &lt; before.amount or (is_error and after.amount == before.amount)
        learned = if change.cause == "change" then change.reported else discovery(by_agency, change.on, change.reported, change.acted)
        known_from = if by_agency and is_ignored_report(change.on, change.reported, change.acted) then change.reported else change.on
      </action>
    </rule>

    <rule id="SNAP-INCREASE" name="When an increase takes effect" priority="20" appliesToEvent="ChangeReported" shows="first_right first_issued">
      <citation>7 CFR 273.12(c)(1), 273.17(a)</citation>
      <description>
        It is urgent if a member joins, or gross income falls by $50 or more. An increase that the agency makes late is still due from
        its proper month. One that the household reports late is not, except that a claim is worked out on the real income.
      </description>
      <dependsOn rule="SNAP-CHANGE"/>
      <when>not is_decrease</when>
      <action>
        is_urgent = after.household_size > before.household_size
          or (after.household_size > 0 and before.gross_income - after.gross_income >= urgent_income_drop)
        due = increase_from(learned, is_urgent)
        first_issued = if change.acted &lt;= (if is_urgent then supplement_day(due) else issue_in(due)) then due else increase_from(change.acted, is_urgent)
        lessens_claim = before.unreported and not by_agency and whole_month_from(change.on) &lt; due
        first_right =
          if at_application and (by_agency or lessens_claim) then start_of_month(period.first_day)
          else if by_agency then increase_from(known_from, is_urgent)
          else if lessens_claim then whole_month_from(change.on) else due
      </action>
    </rule>

    <rule id="SNAP-DECREASE" name="When a decrease takes effect" priority="30" appliesToEvent="ChangeReported" shows="first_right first_issued">
      <citation>7 CFR 273.12(c)(2)(i), 273.13(a)(1), (3), 273.18(c)(1); New York SNAP Source Book</citation>
      <description>
        The cut applies to the month after the one in which the 10 days of notice end. A signed report needs notice only by the day of
        issue. Wrong facts at application are overpaid from the first month, and a missed change from the second month after it.
      </description>
      <dependsOn rule="SNAP-CHANGE"/>
      <when>is_decrease</when>
      <action>
        first_issued =
          if signed_report then max(first_issue_from(change.acted), month_after(change.on))
          else max(month_after(add_days(change.acted, notice_days)), whole_month_from(change.on))
        first_right =
          if not is_error then first_issued
          else if at_application then start_of_month(period.first_day)
          else min(add_months(start_of_month(known_from), claim_practice(case_state()).first_month_after otherwise 2), first_issued)
      </action>
    </rule>

    <rule id="SNAP-EFFECT" name="The months of a change" priority="40" appliesToEvent="ChangeReported">
      <citation>7 CFR 273.12(c)</citation>
      <dependsOn rule="SNAP-CHANGE"/>
      <dependsOn rule="SNAP-INCREASE"/>
      <dependsOn rule="SNAP-DECREASE"/>
      <action>
        takes_effect = SNAP-INCREASE.first_right otherwise (SNAP-DECREASE.first_right otherwise change.on)
        corrected_from = SNAP-INCREASE.first_issued otherwise (SNAP-DECREASE.first_issued otherwise change.on)
        unreported = SNAP-INCREASE.lessens_claim otherwise (is_error and not by_agency)
      </action>
      <exception citation="7 CFR 273.10(a)(1)" description="What is known by the day of application counts from the start.">
        <when>at_application and change.acted &lt;= period.first_day</when>
        <action>
          takes_effect = start_of_month(period.first_day)
          corrected_from = takes_effect
        </action>
      </exception>
    </rule>

    <rule id="SNAP-NO-DEDUCTION" name="Unreported earnings get no deduction" priority="10" appliesToEvent="MonthUnreported">
      <citation>7 CFR 273.18(c)(1)(ii)(B)</citation>
      <description>Only the earnings that were reported in time get the 20%. The others still count as earnings for the income limits.</description>
      <when>after.household_size > 0</when>
      <action>
        earned_income_deduction =
          if before.household_size == 0 then 0 else min(before.earned_income_deduction, after.earned_income_deduction)
      </action>
    </rule>
  </overTime>
</ruleSet>
