<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="ExpenseValidationRuleSet">
  <Class name="ValidationResult" extends="DefaultEvidenceValidationResult" extendsRuleSet="EvidenceValidationRuleSet">
    <Attribute name="evidence">
      <type><ruleclass name="Expense" ruleset="ExpenseRuleSet"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="datesInOrder">
      <type><ruleclass name="Validation" ruleset="EvidenceValidationRuleSet"/></type>
      <derivation>
        <create ruleclass="Validation" ruleset="EvidenceValidationRuleSet">
          <all>
            <fixedlist>
              <listof><javaclass name="Boolean"/></listof>
              <members>
                <not>
                  <equals><reference attribute="endDate"><reference attribute="evidence"/></reference><null/></equals>
                </not>
                <compare comparison="&lt;">
                  <reference attribute="endDate"><reference attribute="evidence"/></reference>
                  <reference attribute="startDate"><reference attribute="evidence"/></reference>
                </compare>
              </members>
            </fixedlist>
          </all>
          <ResourceMessage key="endsBeforeStart" resourceBundle="org.example.heating.Evidence"/>
        </create>
      </derivation>
    </Attribute>
    <Attribute name="amountNotNegative">
      <type><ruleclass name="Validation" ruleset="EvidenceValidationRuleSet"/></type>
      <derivation>
        <create ruleclass="Validation" ruleset="EvidenceValidationRuleSet">
          <compare comparison="&lt;">
            <reference attribute="monthlyAmount"><reference attribute="evidence"/></reference>
            <Number value="0"/>
          </compare>
          <ResourceMessage key="negative" resourceBundle="org.example.heating.Evidence"/>
        </create>
      </derivation>
    </Attribute>
    <Attribute name="notOverpaid">
      <type><ruleclass name="Validation" ruleset="EvidenceValidationRuleSet"/></type>
      <derivation>
        <create ruleclass="Validation" ruleset="EvidenceValidationRuleSet">
          <compare comparison="&gt;">
            <reference attribute="reimbursed"><reference attribute="evidence"/></reference>
            <reference attribute="monthlyAmount"><reference attribute="evidence"/></reference>
          </compare>
          <ResourceMessage key="overpaid" resourceBundle="org.example.heating.Evidence"/>
        </create>
      </derivation>
    </Attribute>
    <Attribute name="standardValidations">
      <type><javaclass name="List"><ruleclass name="Validation" ruleset="EvidenceValidationRuleSet"/></javaclass></type>
      <derivation>
        <fixedlist>
          <listof><ruleclass name="Validation" ruleset="EvidenceValidationRuleSet"/></listof>
          <members>
            <reference attribute="datesInOrder"/>
            <reference attribute="amountNotNegative"/>
            <reference attribute="notOverpaid"/>
          </members>
        </fixedlist>
      </derivation>
    </Attribute>
  </Class>
</RuleSet>
