<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="ArrearsRuleSet">
  <Class name="Arrears" extends="DynamicEvidence" extendsRuleSet="DynamicEvidenceRuleSet">
    <Attribute name="startDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="endDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="debtor"><type><javaclass name="Number"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="related_debtor">
      <type><ruleclass name="CaseParticipantRole" ruleset="CaseEntitiesRuleSet"/></type>
      <derivation>
        <reference attribute="caseParticipantRoleRecord">
          <create ruleclass="CaseParticipantRoleCalculator" ruleset="DynamicEvidenceRuleSet">
            <reference attribute="debtor"/>
          </create>
        </reference>
      </derivation>
    </Attribute>
    <Attribute name="amountOwed">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="disconnectionNotice">
      <type><javaclass name="Boolean"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="hasPaymentPlan">
      <type><javaclass name="Boolean"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
