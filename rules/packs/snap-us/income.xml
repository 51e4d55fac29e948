<?xml version="1.0" encoding="UTF-8"?>
<!-- Whose income counts, and how much of it. -->
<ruleSet>
  <event name="MembersCounted" description="Income and deductions are worked out."/>

  <function name="is_earned" citation="7 CFR 273.9(b)(1)">
    <param name="i" type="RECORD" of="members.income"/>
    <body>i.kind in ["wages", "self_employment"]</body>
  </function>

  <function name="net_self_employment" citation="7 CFR 273.11(a), (b)">
    <description>Receipts less the state's percent of them, or less the real costs if the state allows them and they are larger.</description>
    <param name="m" type="RECORD" of="members"/>
    <body>
      options = state_options(state)
      receipts = sum(i.amount for i in m.income if i.kind == "self_employment")
      real_costs = if options.self_employment_actual_costs then sum(i.costs for i in m.income if i.kind == "self_employment") else 0
      return max(receipts - max(options.self_employment_percent * receipts, real_costs), 0)
    </body>
  </function>

  <function name="earned_by" citation="7 CFR 273.9(b)(1), (c)(7)">
    <description>The earnings of a school student under 18 who lives with a parent do not count.</description>
    <param name="m" type="RECORD" of="members"/>
    <body>
      if count(m.income) == 0 or (m.age &lt; adult_age and m.student == "school" and count(m.parents) > 0) then 0
      else sum(i.amount for i in m.income if i.kind == "wages")
        + (if any(i.kind == "self_employment" and i.amount > 0 for i in m.income) then net_self_employment(m) else 0)
    </body>
  </function>

  <function name="unearned_by" citation="7 CFR 273.9(b)(2)">
    <param name="m" type="RECORD" of="members"/>
    <body>sum(i.amount for i in m.income if not is_earned(i))</body>
  </function>

  <function name="whole_budget" citation="7 CFR 273.10(e)(1)(i)(A)">
    <description>Where everyone is counted, all income and expenses count.</description>
    <body>
      {earned: round_half_up(sum(earned_by(m) for m in members), 2), unearned: sum(unearned_by(m) for m in members),
        shelter: expenses.shelter, care: expenses.dependent_care, support: expenses.child_support_paid}
    </body>
  </function>

  <function name="prorate" citation="7 CFR 273.11(c)(2), (c)(3), (d)">
    <description>
      An ineligible student's income does not count. Any other excluded member's is divided evenly among those who are not such
      students, and the counted members' parts count. With other_in_full, all the income of a member whose status is other counts.
      The facts name no payer of an expense, so everyone is taken to pay alike, and each one's part counts as their income does.
    </description>
    <param name="other_in_full" type="BOOLEAN"/>
    <body>
      excluded = [p.id for p in people if p.reason not in ["eligible", "student"]]
      in_full = counted + [m for m in excluded if other_in_full and m.immigration_status == "other"]
      in_part = [m for m in excluded if m not in in_full]
      sharing = household_size + count(excluded)
      parts_paid = count(in_full) * sharing + count(in_part) * household_size
      all_parts = count(members) * sharing
      return {
        earned: round_half_up(
          sum(earned_by(m) for m in in_full) + sum(earned_by(m) for m in in_part) * household_size / sharing, 2),
        unearned: round_half_up(
          sum(unearned_by(m) for m in in_full) + sum(unearned_by(m) for m in in_part) * household_size / sharing, 2),
        shelter: round_half_up(expenses.shelter * parts_paid / all_parts, 2),
        care: round_half_up(expenses.dependent_care * parts_paid / all_parts, 2),
        support: round_half_up(expenses.child_support_paid * parts_paid / all_parts, 2)}
    </body>
  </function>

  <function name="gross_of" citation="7 CFR 273.9(c)(17), 273.10(e)(1)(i)(A)">
    <description>Some states leave child support paid out of income. The others deduct it later.</description>
    <param name="earned" type="AMOUNT"/>
    <param name="unearned" type="AMOUNT"/>
    <param name="support" type="AMOUNT"/>
    <body>max(earned + unearned + tanf - (if state_options(state).child_support == "exclusion" then support else 0), 0)</body>
  </function>

  <function name="gross_with_other_in_full" citation="7 CFR 273.11(c)(3)(i)">
    <body>
      full = prorate(true)
      return gross_of(full.earned, full.unearned, full.support)
    </body>
  </function>

  <rule id="SNAP-GROSS" name="Gross income" priority="10" appliesToEvent="MembersCounted" discloses="budget gross_income tested_income"
        effectiveDate="2023-10-01" endDate="2027-09-30">
    <citation>7 CFR 273.9(b), 273.11(c), (d)</citation>
    <description>
      The budget is the income and expenses that count. The gross income limits apply to tested_income. Some states count the whole
      income of a member whose status is other, and some do so for those limits alone.
    </description>
    <dependsOn rule="SNAP-HOUSEHOLD"/>
    <action>
      budget =
        if household_size == count(members) then whole_budget()
        else prorate(state_options(state).other_status_income == "all")
      gross_income = gross_of(budget.earned, budget.unearned, budget.support)
      tested_income =
        if household_size &lt; count(members) and state_options(state).other_status_income == "all_for_gross_test"
        then gross_with_other_in_full() else gross_income
    </action>
  </rule>
</ruleSet>
