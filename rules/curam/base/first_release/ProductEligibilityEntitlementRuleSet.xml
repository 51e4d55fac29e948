<?xml version="1.0" encoding="UTF-8"?>
<!-- The stand-in of release 0.1.0, with which its stored decisions are made again. -->
<RuleSet name="ProductEligibilityEntitlementRuleSet">
  <Class name="AbstractCase" abstract="true">
    <Attribute name="isEligibleTimeline">
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
      <derivation><abstract/></derivation>
    </Attribute>
    <Attribute name="objectiveTimelines">
      <type><javaclass name="List"><ruleclass name="AbstractObjectiveTimeline"/></javaclass></type>
      <derivation><abstract/></derivation>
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
</RuleSet>
