<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="ExpenseDataRuleSet">
  <Class name="Expense" extends="ActiveSuccessionSet" extendsRuleSet="PropagatorRuleSet">
    <Annotations><SuccessionSetPopulation startDateAttribute="startDate" endDateAttribute="endDate"/></Annotations>
    <Attribute name="startDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="endDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="payer"><type><javaclass name="Number"/></type><derivation><specified/></derivation></Attribute>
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
    <Attribute name="expenseType">
      <type><codetableentry table="ExpenseType"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="monthlyAmount">
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="reimbursed">
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
