<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="HeatingBillValidationRuleSet">
  <Class name="ValidationResult" extends="DefaultEvidenceValidationResult" extendsRuleSet="EvidenceValidationRuleSet">
    <Attribute name="evidence">
      <type><ruleclass name="HeatingBill" ruleset="HeatingBillRuleSet"/></type>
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
    <Attribute name="monthlyCostNotNegative">
      <type><ruleclass name="Validation" ruleset="EvidenceValidationRuleSet"/></type>
      <derivation>
        <create ruleclass="Validation" ruleset="EvidenceValidationRuleSet">
          <compare comparison="&lt;">
            <reference attribute="monthlyCost"><reference attribute="evidence"/></reference>
            <Number value="0"/>
          </compare>
          <ResourceMessage key="negative" resourceBundle="org.example.heating.Evidence"/>
        </create>
      </derivation>
    </Attribute>
    <Attribute name="withinTenancy">
      <type><ruleclass name="Validation" ruleset="EvidenceValidationRuleSet"/></type>
      <derivation>
        <create ruleclass="Validation" ruleset="EvidenceValidationRuleSet">
          <compare comparison="&lt;">
            <reference attribute="startDate"><reference attribute="evidence"/></reference>
            <reference attribute="startDate">
              <call class="curam.dynamicevidence.cer.impl.DynamicEvidenceStatics" method="getParent">
                <type><ruleclass name="Dwelling" ruleset="DwellingRuleSet"/></type>
                <arguments><reference attribute="evidence"/><String value="Dwelling"/></arguments>
              </call>
            </reference>
          </compare>
          <ResourceMessage key="beforeDwelling" resourceBundle="org.example.heating.Evidence"/>
          <specify attribute="informationalType">
            <call class="curam.dynamicevidence.validation.impl.InformationalType" method="warning">
              <type><javaclass name="Object"/></type>
              <arguments/>
            </call>
          </specify>
        </create>
      </derivation>
    </Attribute>
    <Attribute name="standardValidations">
      <type>
        <javaclass name="List"><ruleclass name="Validation" ruleset="EvidenceValidationRuleSet"/></javaclass>
      </type>
      <derivation>
        <fixedlist>
          <listof><ruleclass name="Validation" ruleset="EvidenceValidationRuleSet"/></listof>
          <members>
            <reference attribute="datesInOrder"/>
            <reference attribute="monthlyCostNotNegative"/>
            <reference attribute="withinTenancy"/>
          </members>
        </fixedlist>
      </derivation>
    </Attribute>
  </Class>
</RuleSet>
