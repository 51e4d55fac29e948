<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="IncomeDataRuleSet">
  <Class name="Income" extends="ActiveSuccessionSet" extendsRuleSet="PropagatorRuleSet">
    <Annotations><SuccessionSetPopulation startDateAttribute="startDate" endDateAttribute="endDate"/></Annotations>
    <Attribute name="startDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="endDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="earner">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="related_earner">
      <type><ruleclass name="CaseParticipantRole" ruleset="CaseEntitiesRuleSet"/></type>
      <derivation>
        <reference attribute="caseParticipantRoleRecord">
          <create ruleclass="CaseParticipantRoleCalculator" ruleset="DynamicEvidenceRuleSet">
            <reference attribute="earner"/>
          </create>
        </reference>
      </derivation>
    </Attribute>
    <Attribute name="amount">
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="frequency">
      <type><javaclass name="curam.creole.value.Timeline"><codetableentry table="IncomeFrequency"/></javaclass></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="incomeType">
      <type><codetableentry table="IncomeType"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
