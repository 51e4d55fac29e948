<?xml version="1.0" encoding="UTF-8"?>
<!-- What an amendment means: the action and its notice, any supplement, any claim, and any benefits to restore. -->
<ruleSet>
  <overTime>
    <condition name="unpaid_claim" type="AMOUNT" minimum="0" absent="0" perChange="true">
      <description>What the household still owes on earlier claims, which comes out of any restored benefits</description>
    </condition>

    <table name="claim_practice" citation="7 CFR 273.18(c)(1)(i), (e)(2); New York SNAP Source Book">
      <description>
        How many months a claim for an error goes back, counting the month of discovery. How many months after a missed change the
        first overpaid one is. The largest claim that is not made against a closed case. With none, the state has not said.
      </description>
      <key name="state" type="ENUM" fallback="other"/>
      <column name="look_back_months" type="INTEGER" optional="true"/>
      <column name="first_month_after" type="INTEGER" optional="true"/>
      <column name="threshold" type="AMOUNT" optional="true"/>
      <row>NY | 12 | 2 | 125</row>
      <row>other | none | none | none</row>
    </table>

    <constant name="longest_claim_months" type="INTEGER" citation="7 CFR 273.18(c)(1)(i)">72</constant>
    <constant name="restored_months" type="INTEGER" citation="7 CFR 273.17(a), (b)">12</constant>
    <constant name="federal_claim_threshold" type="AMOUNT" citation="7 CFR 273.18(e)(2)">125</constant>

    <function name="found_in">
      <param name="c" type="RECORD" of="changes"/>
      <body>start_of_month(discovery(c.cause == "agency_error" or c.cause == "change", c.on, c.reported, c.acted))</body>
    </function>

    <function name="corrects">
      <param name="c" type="RECORD" of="changes"/>
      <param name="m" type="RECORD" of="months"/>
      <body>c.takes_effect &lt;= m.first_day and m.first_day &lt; c.corrected_from</body>
    </function>

    <function name="had_wrong_rules" citation="7 CFR 273.12(e)(1)(i)">
      <description>A month that has been issued, and that differs through a figure or a rule, not a change. That is the agency's error.</description>
      <param name="m" type="RECORD" of="months"/>
      <body>issue_in(m.first_day) &lt; amendment.acted and all(m.first_day &lt; c.takes_effect for c in changes)</body>
    </function>

    <function name="claims" citation="7 CFR 273.18(c)(1)(i)">
      <description>Whether a change makes a claim for a month. A violation goes back to its start, and nothing goes past six years.</description>
      <param name="c" type="RECORD" of="changes"/>
      <param name="m" type="RECORD" of="months"/>
      <param name="reach" type="INTEGER"/>
      <body>
        c.cause != "change" and corrects(c, m)
          and m.first_day > add_months(found_in(c), -(if c.cause == "violation" then longest_claim_months else reach))
      </body>
    </function>

    <function name="claimed_within">
      <param name="reach" type="INTEGER"/>
      <body>
        [m for m in months if m.was > m.now and (any(claims(c, m, reach) for c in changes)
          or (had_wrong_rules(m) and m.first_day > add_months(start_of_month(amendment.acted), -reach)))]
      </body>
    </function>

    <function name="restores" citation="7 CFR 273.17(a), (b)">
      <description>Only what was lost by the agency's error, or by its delay over a report.</description>
      <param name="c" type="RECORD" of="changes"/>
      <param name="m" type="RECORD" of="months"/>
      <body>not c.unreported and corrects(c, m) and m.first_day >= add_months(found_in(c), -restored_months)</body>
    </function>

    <event name="CaseAmended">
      <review id="SNAP-LOOK-BACK-REVIEW" citation="7 CFR 273.18(c)(1)(i)"
              when="claim_practice(case_state()).look_back_months == none and count(claimed_within(longest_claim_months)) > count(claimed)">
        <dependsOn rule="SNAP-OWED"/>
        The claim depends on how far back this state goes beyond 12 months, which the rules do not say.
      </review>
    </event>

    <event name="AccountsSettled" description="An overpayment is claimed, and an underpayment restored.">
      <review id="SNAP-THRESHOLD-REVIEW" citation="7 CFR 273.18(e)(2)" when="(claim_amount otherwise 1) == 0 and claim_practice(case_state()).threshold == none">
        <dependsOn rule="SNAP-CLAIM"/>
        A state may skip so small a claim against a closed case, and the rules do not say whether this one does.
      </review>
    </event>

    <rule id="SNAP-ACTION" name="The action" priority="10" appliesToEvent="CaseAmended">
      <citation>7 CFR 273.12(c), (e)(1), 273.13(a), (b)(1)</citation>
      <description>A change of figures or rules, with no change of facts, is a mass change. It is never an adverse action.</description>
      <action>
        action =
          if amendment.is_mass_change then "mass_change"
          else if amendment.now > amendment.was then "increase"
          else if amendment.now == amendment.was then "none"
          else if amendment.eligible then "decrease" else "termination"
        effective_date = amendment.effective
        previous_benefit = if action == "mass_change" and amendment.was == amendment.now then amendment.month_before else amendment.was
        new_benefit = amendment.now
        advance_notice = action in ["decrease", "termination"]
      </action>
    </rule>

    <rule id="SNAP-NOTICE" name="Notice of adverse action" priority="20" appliesToEvent="CaseAmended" shows="notice_due notice_period_ends">
      <citation>7 CFR 273.12(c)(2)(i), 273.13(a)(1), (3)</citation>
      <description>It is due within 10 days of the report, and is mailed 10 days before the cut. After a signed report, the day of issue is soon enough.</description>
      <dependsOn rule="SNAP-ACTION"/>
      <when>advance_notice</when>
      <action>
        notice_due = if signed_report then issue_in(effective_date) else max(
          add_days(if c.cause == "change" then c.reported else discovery(c.cause == "agency_error", c.on, c.reported, c.acted), notice_days)
          for c in changes)
        notice_period_ends = max(add_days(c.acted, notice_days) for c in changes)
      </action>
    </rule>

    <rule id="SNAP-REOPENED" name="Certification after a denial or a closure" priority="25" appliesToEvent="CaseAmended">
      <citation>7 CFR 273.10(f), (g)(1)(i), 273.17(d)</citation>
      <description>A household that was getting nothing is certified from the first month that is now paid.</description>
      <when>amendment.was == 0 and amendment.now > 0 and any(m.was == 0 and m.now > 0 for m in months)</when>
      <action>
        certified_from = min(m.first_day for m in months if m.was == 0 and m.now > 0)
        certified_to = certification_end(if certification_end(certified_from) &lt; amendment.effective then amendment.effective else certified_from)
        renewal_due = renewal_day(certified_to)
      </action>
    </rule>

    <function name="is_supplemented" citation="7 CFR 273.12(c)(1)(ii)">
      <description>An increase that starts with an issue which is under 10 days from the report, or has gone out, cannot be made in it.</description>
      <param name="m" type="RECORD" of="months"/>
      <body>
        m.now > m.was and any(
          c.corrected_from == m.first_day
            and issue_in(m.first_day) &lt; max(c.acted, add_days(if c.takes_effect &lt; c.corrected_from then c.acted else c.reported, notice_days))
          for c in changes)
      </body>
    </function>

    <rule id="SNAP-SUPPLEMENT" name="Supplement" priority="30" appliesToEvent="CaseAmended" shows="supplement supplement_due">
      <citation>7 CFR 273.12(c)(1)(ii)</citation>
      <description>It is due by the 10th, or by the regular issue day if that is later.</description>
      <when>any(is_supplemented(m) for m in months)</when>
      <action>
        supplement = sum(m.now - m.was for m in months if is_supplemented(m))
        supplement_due = min(supplement_day(m.first_day) for m in months if is_supplemented(m))
      </action>
    </rule>

    <rule id="SNAP-OWED" name="Overpaid and underpaid months" priority="40" appliesToEvent="CaseAmended" eventTrigger="AccountsSettled">
      <citation>7 CFR 273.17(b), (d), 273.18(c)(1)</citation>
      <description>Each month counts on one side only. A restoration reaches the 12 months before the month of discovery.</description>
      <action>
        claimed = claimed_within(min(claim_practice(case_state()).look_back_months otherwise 12, longest_claim_months))
        restored = [m for m in months if m.was &lt; m.now and (any(restores(c, m) for c in changes)
          or (had_wrong_rules(m) and m.first_day >= add_months(start_of_month(amendment.acted), -restored_months)))]
        overpaid = sum(m.was - m.now for m in claimed)
        underpaid = sum(m.now - m.was for m in restored)
        settled = [m.first_day for m in claimed + restored]
        unsettled = [m.first_day for m in months
          if m.first_day not in settled and (had_wrong_rules(m) or any(corrects(c, m) for c in changes))]
      </action>
    </rule>

    <rule id="SNAP-CLAIM" name="Claim" priority="10" appliesToEvent="AccountsSettled" shows="claim_kind claim_amount claim_from claim_to">
      <citation>7 CFR 273.18(b), (c)(1), (e)(2), (3)(iv)</citation>
      <description>A small claim is not made against a household that no longer takes part. Payment is due within 30 days of the demand.</description>
      <dependsOn rule="SNAP-OWED"/>
      <when>overpaid > 0</when>
      <action>
        causes = [c.cause for c in changes if any(corrects(c, m) for m in claimed)]
        claim_kind = if "violation" in causes then "violation" else if "household_error" in causes then "household_error" else "agency_error"
        claim_amount =
          if not amendment.eligible and overpaid &lt;= (claim_practice(case_state()).threshold otherwise federal_claim_threshold) then 0 else overpaid
        claim_from = min(m.first_day for m in claimed)
        claim_to = max(m.first_day for m in claimed)
        claim_due = add_days(amendment.acted, 30)
      </action>
    </rule>

    <rule id="SNAP-RESTORATION" name="Restored benefits" priority="20" appliesToEvent="AccountsSettled" shows="offset restoration_paid">
      <citation>7 CFR 273.17(a), (d)(4)</citation>
      <description>An unpaid claim is taken out first, and so is a claim made now. A first allotment is never used for that, even when it is paid late.</description>
      <dependsOn rule="SNAP-OWED"/>
      <dependsOn rule="SNAP-CLAIM"/>
      <when>underpaid > 0</when>
      <action>
        first_allotment = sum(m.now for m in restored if m.was == 0 and m.first_day &lt;= period.first_day and not is_timely_renewal())
        offset = min(unpaid_claim + (claim_amount otherwise 0), underpaid - first_allotment)
        restoration_paid = underpaid - offset
        restored_from = min(m.first_day for m in restored)
        restored_to = max(m.first_day for m in restored)
      </action>
    </rule>

    <rule id="SNAP-BALANCE" name="What is left to repay" priority="30" appliesToEvent="AccountsSettled">
      <citation>7 CFR 273.17(d)(4)</citation>
      <description>Restored benefits that are offset pay the earlier claims first, and then the new one.</description>
      <dependsOn rule="SNAP-CLAIM"/>
      <dependsOn rule="SNAP-RESTORATION"/>
      <when>(claim_amount otherwise 0) > 0</when>
      <action>claim_balance = (claim_amount otherwise 0) - max((offset otherwise 0) - unpaid_claim, 0)</action>
    </rule>

    <rule id="SNAP-RECOUPMENT" name="Recoupment" priority="40" appliesToEvent="AccountsSettled" shows="recoupment recoupment_percent">
      <citation>7 CFR 273.18(g)(1)</citation>
      <description>The greater of $10 and 10% of the monthly benefit, or $20 and 20% for a violation, rounded down. It is never more than the benefit, or than what is left of the claim.</description>
      <dependsOn rule="SNAP-CLAIM"/>
      <dependsOn rule="SNAP-BALANCE"/>
      <when>amendment.now > 0 and (claim_balance otherwise 0) > 0</when>
      <action>
        is_violation = (claim_kind otherwise "agency_error") == "violation"
        recoupment_percent = if is_violation then 20 else 10
        least = amount(if is_violation then 20 else 10, "USD")
        recoupment = min(max(least, round_down(amendment.now * recoupment_percent / 100)), amendment.now, claim_balance otherwise 0)
        recoupment_from = max(amendment.effective, month_after(add_days(amendment.acted, notice_days)))
      </action>
    </rule>

    <output name="action" description="What the agency does"/>
    <output name="effective_date" description="The day from which it does so"/>
    <output name="previous_benefit" description="The monthly benefit before"/>
    <output name="new_benefit" description="The monthly benefit after"/>
    <output name="advance_notice" description="Whether a notice of adverse action is needed"/>
    <output name="notice_due" description="The day by which the notice must be mailed"/>
    <output name="notice_period_ends" description="The last day to ask for a hearing and keep the old benefit"/>
    <output name="supplement" description="Supplement"/>
    <output name="supplement_due" description="The day by which the supplement is due"/>
    <output name="claim_kind" description="The kind of claim"/>
    <output name="claim_amount" description="The claim"/>
    <output name="claim_balance" description="What is left of the claim after any offset"/>
    <output name="claim_from" description="The first month of the claim"/>
    <output name="claim_to" description="The last month of the claim"/>
    <output name="claim_due" description="The day by which to pay, or to arrange payment"/>
    <output name="recoupment" description="Taken from each month's benefit"/>
    <output name="recoupment_percent" description="The percent that may be taken"/>
    <output name="recoupment_from" description="The first month of recoupment"/>
    <output name="restored_from" description="The first month restored"/>
    <output name="restored_to" description="The last month restored"/>
    <output name="offset" description="Taken from restored benefits for a claim"/>
    <output name="restoration_paid" description="Restored benefits to be paid"/>
  </overTime>
</ruleSet>
