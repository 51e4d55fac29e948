<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="DwellingRuleSet">
  <Class name="Dwelling" extends="DynamicEvidence" extendsRuleSet="DynamicEvidenceRuleSet">
    <Attribute name="startDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="endDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="occupier">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="related_occupier">
      <type><ruleclass name="CaseParticipantRole" ruleset="CaseEntitiesRuleSet"/></type>
      <derivation>
        <reference attribute="caseParticipantRoleRecord">
          <create ruleclass="CaseParticipantRoleCalculator" ruleset="DynamicEvidenceRuleSet">
            <reference attribute="occupier"/>
          </create>
        </reference>
      </derivation>
    </Attribute>
    <Attribute name="mainHome">
      <type><javaclass name="Boolean"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="addressID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
