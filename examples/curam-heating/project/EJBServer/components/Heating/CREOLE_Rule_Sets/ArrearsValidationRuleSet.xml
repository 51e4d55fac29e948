<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="ArrearsValidationRuleSet">
  <Class name="ValidationResult" extends="DefaultEvidenceValidationResult" extendsRuleSet="EvidenceValidationRuleSet">
    <Attribute name="evidence">
      <type><ruleclass name="Arrears" ruleset="ArrearsRuleSet"/></type>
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
            <reference attribute="amountOwed"><reference attribute="evidence"/></reference>
            <Number value="0"/>
          </compare>
          <ResourceMessage key="negative" resourceBundle="org.example.heating.Evidence"/>
        </create>
      </derivation>
    </Attribute>
    <Attribute name="noticeHasDebt">
      <type><ruleclass name="Validation" ruleset="EvidenceValidationRuleSet"/></type>
      <derivation>
        <create ruleclass="Validation" ruleset="EvidenceValidationRuleSet">
          <all>
            <fixedlist>
              <listof><javaclass name="Boolean"/></listof>
              <members>
                <reference attribute="disconnectionNotice"><reference attribute="evidence"/></reference>
                <equals>
                  <reference attribute="amountOwed"><reference attribute="evidence"/></reference>
                  <Number value="0"/>
                </equals>
              </members>
            </fixedlist>
          </all>
          <ResourceMessage key="noDebt" resourceBundle="org.example.heating.Evidence"/>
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
            <reference attribute="noticeHasDebt"/>
          </members>
        </fixedlist>
      </derivation>
    </Attribute>
  </Class>
</RuleSet>
