<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="AssetDataRuleSet">
  <Class name="Asset" extends="ActiveSuccessionSet" extendsRuleSet="PropagatorRuleSet">
    <Annotations><SuccessionSetPopulation startDateAttribute="startDate" endDateAttribute="endDate"/></Annotations>
    <Attribute name="startDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="endDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="owner"><type><javaclass name="Number"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="related_owner">
      <type><ruleclass name="CaseParticipantRole" ruleset="CaseEntitiesRuleSet"/></type>
      <derivation>
        <reference attribute="caseParticipantRoleRecord">
          <create ruleclass="CaseParticipantRoleCalculator" ruleset="DynamicEvidenceRuleSet">
            <reference attribute="owner"/>
          </create>
        </reference>
      </derivation>
    </Attribute>
    <Attribute name="assetType">
      <type><codetableentry table="AssetType"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="marketValue">
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="debt">
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="percentOwned">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
