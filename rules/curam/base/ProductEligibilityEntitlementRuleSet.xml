<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: a case's eligibility, and what it is entitled to. -->
<RuleSet name="ProductEligibilityEntitlementRuleSet">
  <Class name="AbstractCase" abstract="true">
    <Attribute name="productDeliveryCase">
      <type><ruleclass name="ProductDeliveryCase"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="isEligibleTimeline">
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
      <derivation><abstract/></derivation>
    </Attribute>
    <Attribute name="objectiveTimelines">
      <type><javaclass name="List"><ruleclass name="AbstractObjectiveTimeline"/></javaclass></type>
      <derivation><abstract/></derivation>
    </Attribute>
  </Class>
  <Class name="ProductDeliveryCase">
    <Attribute name="caseID"><type><javaclass name="Number"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="caseHeader">
      <type><ruleclass name="CaseHeader" ruleset="CaseEntitiesRuleSet"/></type>
      <derivation>
        <singleitem onEmpty="returnNull" onMultiple="error">
          <readall ruleclass="CaseHeader" ruleset="CaseEntitiesRuleSet">
            <match retrievedattribute="caseID"><reference attribute="caseID"/></match>
          </readall>
        </singleitem>
      </derivation>
    </Attribute>
  </Class>
  <Class name="AbstractObjectiveTimeline" abstract="true">
    <Attribute name="isEntitledTimeline">
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
      <derivation><abstract/></derivation>
    </Attribute>
    <Attribute name="tagTimelines">
      <type><javaclass name="List"><ruleclass name="AbstractTagTimeline"/></javaclass></type>
      <derivation><abstract/></derivation>
    </Attribute>
  </Class>
  <Class name="AbstractTagTimeline" abstract="true">
    <Attribute name="valueTimeline">
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Object"/></javaclass></type>
      <derivation><abstract/></derivation>
    </Attribute>
  </Class>
  <Class name="AbstractObjectiveType" abstract="true"/>
  <Class name="AbstractTagType" abstract="true"/>
  <Class name="AbstractProduct" abstract="true"/>
</RuleSet>
