<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="AbsenceValidationRuleSet">
  <Class name="ValidationResult" extends="DefaultEvidenceValidationResult" extendsRuleSet="EvidenceValidationRuleSet">
    <Attribute name="evidence">
      <type><ruleclass name="Absence" ruleset="AbsenceRuleSet"/></type>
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
    <Attribute name="reasonGiven">
      <type><ruleclass name="Validation" ruleset="EvidenceValidationRuleSet"/></type>
      <derivation>
        <create ruleclass="Validation" ruleset="EvidenceValidationRuleSet">
          <equals><reference attribute="reason"><reference attribute="evidence"/></reference><null/></equals>
          <ResourceMessage key="noReason" resourceBundle="org.example.heating.Evidence"/>
        </create>
      </derivation>
    </Attribute>
    <Attribute name="standardValidations">
      <type><javaclass name="List"><ruleclass name="Validation" ruleset="EvidenceValidationRuleSet"/></javaclass></type>
      <derivation>
        <fixedlist>
          <listof><ruleclass name="Validation" ruleset="EvidenceValidationRuleSet"/></listof>
          <members><reference attribute="datesInOrder"/><reference attribute="reasonGiven"/></members>
        </fixedlist>
      </derivation>
    </Attribute>
  </Class>
</RuleSet>
