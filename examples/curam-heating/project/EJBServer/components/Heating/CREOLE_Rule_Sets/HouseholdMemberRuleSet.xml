<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="HouseholdMemberRuleSet">
  <Class name="HouseholdMember" extends="DynamicEvidence" extendsRuleSet="DynamicEvidenceRuleSet">
    <Attribute name="startDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="endDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="member">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="related_member">
      <type><ruleclass name="CaseParticipantRole" ruleset="CaseEntitiesRuleSet"/></type>
      <derivation>
        <reference attribute="caseParticipantRoleRecord">
          <create ruleclass="CaseParticipantRoleCalculator" ruleset="DynamicEvidenceRuleSet">
            <reference attribute="member"/>
          </create>
        </reference>
      </derivation>
    </Attribute>
    <Attribute name="disabled">
      <type><javaclass name="Boolean"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
