<?xml version="1.0" encoding="UTF-8"?>
<!-- Who counts as a member. Each test applies only to those whom it concerns, who fail it unless an exception holds. -->
<ruleSet>
  <event name="ApplicationSubmitted" entry="true" default="true" description="A household applies. Each member is tested."/>
  <event name="RecertificationSubmitted" entry="true" description="A household renews, under the same tests."/>

  <constant name="adult_age" type="INTEGER" citation="7 CFR 273.4(a)(6)(ii)(J), 273.5(b)(1), 273.9(c)(7), 273.24(c)(1)">18</constant>
  <constant name="elderly_age" type="INTEGER" citation="7 CFR 271.2">60</constant>
  <constant name="student_exempt_from_age" type="INTEGER" citation="7 CFR 273.5(b)(1)">50</constant>
  <constant name="student_work_hours" type="INTEGER" citation="7 CFR 273.5(b)(5)">20</constant>
  <constant name="student_child_under" type="INTEGER" citation="7 CFR 273.5(b)(8)">6</constant>
  <constant name="single_parent_child_under" type="INTEGER" citation="7 CFR 273.5(b)(10)">12</constant>
  <constant name="waiting_years" type="INTEGER" citation="7 CFR 273.4(a)(6)(iii)">5</constant>
  <constant name="time_limit_months" type="INTEGER" citation="7 CFR 273.24(b)">3</constant>
  <constant name="time_limit_work_hours" type="INTEGER" citation="7 CFR 273.24(a)(1)(i)">20</constant>
  <constant name="foster_youth_up_to_age" type="INTEGER" citation="7 CFR 273.24(c)(9)">24</constant>
  <!-- 30 hours a week at the federal minimum wage of $7.25, times 52 / 12. -->
  <constant name="work_exempt_earnings" type="AMOUNT" citation="7 CFR 273.7(b)(1)(vii)">942.50</constant>

  <function name="is_elderly_or_disabled" citation="7 CFR 271.2">
    <param name="m" type="RECORD" of="members"/>
    <body>m.age >= elderly_age or m.disabled</body>
  </function>

  <function name="is_unfit">
    <param name="m" type="RECORD" of="members"/>
    <body>m.disabled or "unfit_for_work" in m.circumstances</body>
  </function>

  <function name="is_in_college">
    <param name="m" type="RECORD" of="members"/>
    <body>m.student in ["half_time", "full_time"]</body>
  </function>

  <rule id="SNAP-STUDENT" name="Students" for="m in members" priority="10"
        appliesToEvent="ApplicationSubmitted RecertificationSubmitted" effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.5</citation>
    <description>A student in higher education at least half time counts only with an exemption.</description>
    <when>is_in_college(m)</when>
    <action>eligible = false</action>
    <exception citation="7 CFR 273.5(b)(1)" description="Under 18, or 50 or older.">
      <when>m.age &lt; adult_age or m.age >= student_exempt_from_age</when>
    </exception>
    <exception citation="7 CFR 273.5(b)(3)" description="Gets TANF.">
      <when>tanf > 0</when>
    </exception>
    <exception citation="7 CFR 273.5(b)(5)" description="Works 20 hours a week.">
      <when>m.weekly_work_hours >= student_work_hours</when>
    </exception>
    <exception citation="7 CFR 273.5(b)(8)" description="Cares for a child under 6.">
      <when>any(child.age &lt; student_child_under for child in members if m in child.parents)</when>
    </exception>
    <exception citation="7 CFR 273.5(b)(10)" description="Studies full time, and is the single parent of a child under 12.">
      <when>
        m.student == "full_time"
          and any(child.age &lt; single_parent_child_under for child in members if m in child.parents and count(unique(child.parents)) == 1)
      </when>
    </exception>
    <exception citation="7 CFR 273.5(b)(2), (4), (6), (7), (9), (11)" description="Is unfit, or has another exemption.">
      <when>is_unfit(m) or "student_exempt" in m.circumstances</when>
    </exception>
  </rule>

  <rule id="SNAP-STATUS" name="Immigration status" for="m in members" priority="20"
        appliesToEvent="ApplicationSubmitted RecertificationSubmitted" effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.4(a); 7 U.S.C. 2015(f)</citation>
    <description>Only citizens, nationals and non-citizens of certain statuses count.</description>
    <when>m.immigration_status != "citizen" and status_eligibility(state, m.immigration_status) == "no"</when>
    <action>eligible = false</action>
  </rule>

  <rule id="SNAP-WAITING-PERIOD" name="Five-year waiting period" for="m in members" priority="30"
        appliesToEvent="ApplicationSubmitted RecertificationSubmitted" effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.4(a)(6)(iii)</citation>
    <description>Some statuses count only after five years.</description>
    <when>
      m.immigration_status != "citizen" and status_eligibility(state, m.immigration_status) == "after_wait"
        and m.years_in_status &lt; waiting_years
    </when>
    <action>eligible = false</action>
    <exception citation="7 CFR 273.4(a)(6)(ii)" description="Under 18, disabled, or spared the wait in another way.">
      <when>m.age &lt; adult_age or m.disabled or "waiting_period_exempt" in m.circumstances</when>
    </exception>
  </rule>

  <function name="is_exempt_from_work" citation="7 CFR 273.7(b)(1)">
    <param name="m" type="RECORD" of="members"/>
    <body>
      is_in_college(m) or "work_exempt" in m.circumstances
        or any(i.kind == "unemployment" and i.amount > 0 for i in m.income)
        or sum(i.amount for i in m.income if is_earned(i)) >= work_exempt_earnings
    </body>
  </function>

  <function name="is_in_exempt_group" citation="7 CFR 273.24(c)(7)-(9); Pub. L. 119-21 sec. 10102">
    <description>The law of 2025 ended the exemptions for the homeless, veterans and former foster youth, and added one for Indians.</description>
    <param name="m" type="RECORD" of="members"/>
    <body>
      rules = time_limit_rules(state)
      return (rules.american_indian_exempt and "american_indian" in m.circumstances)
        or (rules.homeless_veteran_foster_exempt
          and (homeless or "veteran" in m.circumstances
            or ("former_foster_youth" in m.circumstances and m.age &lt;= foster_youth_up_to_age)))
    </body>
  </function>

  <rule id="SNAP-TIME-LIMIT" name="Time limit" for="m in members" priority="40"
        appliesToEvent="ApplicationSubmitted RecertificationSubmitted" effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.24(b)</citation>
    <description>Outside a waived area, an adult who has used three countable months must work or be exempt.</description>
    <when>
      m.age >= adult_age and m.age &lt; time_limit_rules(state).exempt_from_age
        and m.countable_months >= time_limit_months and not time_limit_waived
    </when>
    <action>eligible = false</action>
    <exception citation="7 CFR 273.24(a)(1)" description="Works 20 hours a week, or is in a work program.">
      <when>m.weekly_work_hours >= time_limit_work_hours or "work_program" in m.circumstances</when>
    </exception>
    <exception citation="7 CFR 273.24(c)(3), (4)" description="Lives with a child, counted or not.">
      <when>any(child.age &lt; time_limit_rules(state).child_under for child in members)</when>
    </exception>
    <exception citation="7 CFR 273.24(c)(2), (5)-(9)" description="Is unfit, pregnant, exempt from work registration, or in an exempt group.">
      <when>is_unfit(m) or "pregnant" in m.circumstances or is_exempt_from_work(m) or is_in_exempt_group(m)</when>
    </exception>
  </rule>

  <function name="standing">
    <description>Whether a person is counted. The reason is the first test that they fail.</description>
    <param name="m" type="RECORD" of="members"/>
    <body>
      reason =
        if not (SNAP-STUDENT.eligible[m] otherwise true) then "student"
        else if not (SNAP-STATUS.eligible[m] otherwise true) then "immigration_status"
        else if not (SNAP-WAITING-PERIOD.eligible[m] otherwise true) then "waiting_period"
        else if not (SNAP-TIME-LIMIT.eligible[m] otherwise true) then "time_limit"
        else "eligible"
      return {id: m, counted: reason == "eligible", reason: reason}
    </body>
  </function>

  <rule id="SNAP-HOUSEHOLD" name="Household size" priority="50" discloses="household_size"
        appliesToEvent="ApplicationSubmitted RecertificationSubmitted" eventTrigger="FinalEligibilityDecision"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.1(b)(7), 273.11(c), (d)</citation>
    <description>The household is those who fail no test. It is elderly or disabled if one of them is.</description>
    <dependsOn rule="SNAP-STUDENT"/>
    <dependsOn rule="SNAP-STATUS"/>
    <dependsOn rule="SNAP-WAITING-PERIOD"/>
    <dependsOn rule="SNAP-TIME-LIMIT"/>
    <action>
      people = [standing(m) for m in members]
      counted = [p.id for p in people if p.counted]
      household_size = count(counted)
      household_type = if any(is_elderly_or_disabled(m) for m in counted) then "elderly_or_disabled" else "other"
    </action>
  </rule>

  <rule id="SNAP-NOBODY" name="Nobody is counted" priority="60"
        appliesToEvent="ApplicationSubmitted RecertificationSubmitted" effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.1(b)(7)</citation>
    <description>A household with no eligible member is denied, and has no budget to work out.</description>
    <dependsOn rule="SNAP-HOUSEHOLD"/>
    <when>household_size == 0</when>
    <action>eligible = false</action>
  </rule>

  <rule id="SNAP-SOMEONE" name="Someone is counted" priority="70"
        appliesToEvent="ApplicationSubmitted RecertificationSubmitted" eventTrigger="MembersCounted"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.10(e)</citation>
    <description>Any other household goes on to its budget.</description>
    <dependsOn rule="SNAP-HOUSEHOLD"/>
    <when>household_size > 0</when>
  </rule>
</ruleSet>
