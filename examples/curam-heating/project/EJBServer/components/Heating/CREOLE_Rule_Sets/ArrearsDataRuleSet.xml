<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="ArrearsDataRuleSet">
  <Class name="Arrears" extends="ActiveSuccessionSet" extendsRuleSet="PropagatorRuleSet">
    <Annotations><SuccessionSetPopulation startDateAttribute="startDate" endDateAttribute="endDate"/></Annotations>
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
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="disconnectionNotice">
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="hasPaymentPlan">
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
