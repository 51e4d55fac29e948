<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="HeatingBillRuleSet">
  <Class name="HeatingBill" extends="DynamicEvidence" extendsRuleSet="DynamicEvidenceRuleSet">
    <Attribute name="startDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="endDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="payer">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="related_payer">
      <type><ruleclass name="CaseParticipantRole" ruleset="CaseEntitiesRuleSet"/></type>
      <derivation>
        <reference attribute="caseParticipantRoleRecord">
          <create ruleclass="CaseParticipantRoleCalculator" ruleset="DynamicEvidenceRuleSet">
            <reference attribute="payer"/>
          </create>
        </reference>
      </derivation>
    </Attribute>
    <Attribute name="fuel">
      <type><codetableentry table="FuelType"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="monthlyCost">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
