<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="OtherBenefitRuleSet">
  <Class name="OtherBenefit" extends="DynamicEvidence" extendsRuleSet="DynamicEvidenceRuleSet">
    <Attribute name="startDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="endDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="recipient"><type><javaclass name="Number"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="related_recipient">
      <type><ruleclass name="CaseParticipantRole" ruleset="CaseEntitiesRuleSet"/></type>
      <derivation>
        <reference attribute="caseParticipantRoleRecord">
          <create ruleclass="CaseParticipantRoleCalculator" ruleset="DynamicEvidenceRuleSet">
            <reference attribute="recipient"/>
          </create>
        </reference>
      </derivation>
    </Attribute>
    <Attribute name="benefitType">
      <type><codetableentry table="OtherBenefitType"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="monthlyAmount">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
