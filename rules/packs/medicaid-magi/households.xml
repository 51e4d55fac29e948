<?xml version="1.0" encoding="UTF-8"?>
<!-- 42 CFR 435.603: each person's own household, its size and its income. Being in a household is not mutual. -->
<ruleSet>
  <function name="living_with" citation="42 CFR 435.603(f)">
    <param name="p" type="RECORD" of="people"/>
    <param name="group" type="LIST" of="people"/>
    <body>[q for q in group if q.home_id == p.home_id]</body>
  </function>

  <function name="spouse_of">
    <description>A list of the spouse, or of nobody.</description>
    <param name="p" type="RECORD" of="people"/>
    <body>if p.spouse_id == none then [] else [p.spouse_id otherwise p]</body>
  </function>

  <function name="return_of" citation="42 CFR 435.603(f)(1)">
    <description>Those whose return it is.</description>
    <param name="p" type="RECORD" of="people"/>
    <body>[p] + (if p.spouse_id != none and p.files_jointly then spouse_of(p) else [])</body>
  </function>

  <function name="claimants_of" citation="42 CFR 435.603(f)(2)">
    <description>Both spouses on a joint return claim its dependants.</description>
    <param name="p" type="RECORD" of="people"/>
    <body>if p.claimed_by_id == none then [] else return_of(p.claimed_by_id otherwise p)</body>
  </function>

  <function name="minor" citation="42 CFR 435.603(f)(3)(iv)">
    <param name="p" type="RECORD" of="people"/>
    <body>p.age &lt; 19 or (p.age &lt; 21 and p.full_time_student and student_option(state))</body>
  </function>

  <rule id="MAGI-PARENTS" name="Parents and claimants" for="p in people" priority="10" citation="42 CFR 435.603(b), (f)(4)"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <description>A parent's spouse is a parent. A parent's unmarried partner is not. A spouse at home is in every kind of household.</description>
    <action>
      parents = unique(p.parent_ids + [q for r in p.parent_ids for q in spouse_of(r)])
      claimants = claimants_of(p)
      spouse_at_home = living_with(p, spouse_of(p))
    </action>
  </rule>

  <rule id="MAGI-CHILDREN" name="Children" for="p in people" priority="15" citation="42 CFR 435.603(b)"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <description>Natural, adopted and step-children, of any age. Siblings are the children of any one parent.</description>
    <dependsOn rule="MAGI-PARENTS"/>
    <action>children = [q for q in people if p in q.parents]</action>
  </rule>

  <rule id="MAGI-FILER" name="Household of a tax filer" for="p in people" priority="20" citation="42 CFR 435.603(f)(1)"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31" shows="members">
    <description>Everyone on the return and everyone claimed on it, wherever they live.</description>
    <dependsOn rule="MAGI-PARENTS"/>
    <when>p.claimed_by_id == none and p.files_taxes</when>
    <action>
      filers = return_of(p) + p.spouse_at_home
      members = [q for q in people if q in filers or p in q.claimants]
    </action>
  </rule>

  <function name="family_at_home" citation="42 CFR 435.603(f)(3)">
    <description>The person and, of those who live with them, their spouse and minor children. A minor also has parents and minor siblings.</description>
    <param name="p" type="RECORD" of="people"/>
    <body>
      children = [q for q in living_with(p, p.children) if minor(q)]
      parents_and_siblings =
        if count(p.parents) == 0 or not minor(p) then []
        else living_with(p, p.parents) + [q for q in living_with(p, unique([s for r in p.parents for s in r.children])) if minor(q)]
      family = parents_and_siblings + [p] + p.spouse_at_home + children
      return [q for q in people if q in family]
    </body>
  </function>

  <rule id="MAGI-DEPENDANT" name="Household of a tax dependant" for="p in people" priority="30" citation="42 CFR 435.603(f)(2)"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31" shows="basis members">
    <description>A dependant has the claimant's household, or by an exception that of a non-filer. They stay in the claimant's.</description>
    <dependsOn rule="MAGI-PARENTS"/>
    <dependsOn rule="MAGI-CHILDREN"/>
    <dependsOn rule="MAGI-FILER"/>
    <when>p.claimed_by_id != none</when>
    <action>
      parents_at_home = living_with(p, p.parents)
      claiming = count(q for q in parents_at_home if q in p.claimants)
      basis =
        if not any(q == p.spouse_id or q in p.parents for q in p.claimants) then "claimed_by_other"          # (i)
        else if claiming > 0 and claiming &lt; count(parents_at_home) and minor(p) then "parents_file_apart"    # (ii)
        else if claiming == 0 and minor(p) then "claimed_by_absent_parent"                                   # (iii)
        else "dependant"
      members =
        if basis == "dependant" then unique((MAGI-FILER.members[p.claimed_by_id otherwise p] otherwise []) + p.spouse_at_home)
        else family_at_home(p)
    </action>
  </rule>

  <rule id="MAGI-NON-FILER" name="Household of someone who neither files nor is claimed" for="p in people" priority="40"
        citation="42 CFR 435.603(f)(3)"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31" shows="members">
    <dependsOn rule="MAGI-PARENTS"/>
    <dependsOn rule="MAGI-CHILDREN"/>
    <when>p.claimed_by_id == none and not p.files_taxes</when>
    <action>members = family_at_home(p)</action>
  </rule>

  <rule id="MAGI-NEED-NOT-FILE" name="Income of children and dependants" for="p in people" priority="45" citation="42 CFR 435.603(d)(2)"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31">
    <description>The income of someone who need not file is left out of any household that has one of these people.</description>
    <dependsOn rule="MAGI-PARENTS"/>
    <action>
      left_out_with = unique(
        [q for q in p.parents if p not in q.claimants]      # (i), but not a parent whom they claim
        + [q for q in p.claimants if q != p.spouse_id]      # (ii)
      )
    </action>
  </rule>

  <function name="babies_counted" citation="42 CFR 435.603(b)">
    <description>A pregnant person counts all of her expected children. In other people's households the state chooses.</description>
    <param name="mother" type="RECORD" of="people"/>
    <param name="p" type="RECORD" of="people"/>
    <body>if mother == p then p.expected_children else min(mother.expected_children, pregnancy_option(state))</body>
  </function>

  <rule id="MAGI-INCOME" name="Household size and income" for="p in people" priority="50" citation="42 CFR 435.603(b), (d)"
        appliesToEvent="ApplicationSubmitted" effectiveDate="2023-12-01" endDate="2027-12-31"
        restricted="true" shows="household_size household_income left_out">
    <dependsOn rule="MAGI-FILER"/>
    <dependsOn rule="MAGI-DEPENDANT"/>
    <dependsOn rule="MAGI-NON-FILER"/>
    <dependsOn rule="MAGI-NEED-NOT-FILE"/>
    <action>
      household_rule = p.basis otherwise (if p.files_taxes then "filer" else "non_filer")
      household = MAGI-FILER.members[p] otherwise MAGI-DEPENDANT.members[p] otherwise MAGI-NON-FILER.members[p] otherwise []
      expecting = [q for q in household if q.expected_children > 0]
      household_size = count(household) + sum(babies_counted(q, p) for q in expecting)
      counted = [
        q for q in household
        if q.monthly_income > 0 and (q.must_file or not any(r in household for r in q.left_out_with))
      ]
      household_income = sum(q.monthly_income for q in counted)
      left_out = [q for q in household if q.monthly_income > 0 and q not in counted]
    </action>
  </rule>
</ruleSet>
