<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="DwellingDataRuleSet">
  <Class name="Dwelling" extends="ActiveSuccessionSet" extendsRuleSet="PropagatorRuleSet">
    <Annotations><SuccessionSetPopulation startDateAttribute="startDate" endDateAttribute="endDate"/></Annotations>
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
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="addressID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="heatingBills">
      <Annotations><relatedSuccessionSet relationship="child"/></Annotations>
      <type><javaclass name="List"><ruleclass name="HeatingBill" ruleset="HeatingBillDataRuleSet"/></javaclass></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
