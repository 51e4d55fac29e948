<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="AbsenceDataRuleSet">
  <Class name="Absence" extends="ActiveSuccessionSet" extendsRuleSet="PropagatorRuleSet">
    <Annotations><SuccessionSetPopulation startDateAttribute="startDate" endDateAttribute="endDate"/></Annotations>
    <Attribute name="startDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="endDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="absentee"><type><javaclass name="Number"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="related_absentee">
      <type><ruleclass name="CaseParticipantRole" ruleset="CaseEntitiesRuleSet"/></type>
      <derivation>
        <reference attribute="caseParticipantRoleRecord">
          <create ruleclass="CaseParticipantRoleCalculator" ruleset="DynamicEvidenceRuleSet">
            <reference attribute="absentee"/>
          </create>
        </reference>
      </derivation>
    </Attribute>
    <Attribute name="reason">
      <type><codetableentry table="AbsenceReason"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
