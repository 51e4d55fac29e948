<?xml version="1.0" encoding="UTF-8"?>
<Class name="CrisisObjective" extends="DefaultObjectiveTimeline" extendsRuleSet="DefaultProductEligibilityEntitlementRuleSet">
  <Initialization><Attribute name="case"><type><ruleclass name="HeatingCase"/></type></Attribute></Initialization>
  <Attribute name="objectiveType">
    <type><ruleclass name="AbstractObjectiveType" ruleset="ProductEligibilityEntitlementRuleSet"/></type>
    <derivation><create ruleclass="CrisisType" ruleset="HeatingStructureRuleSet"/></derivation>
  </Attribute>
  <Attribute name="isEntitledTimeline">
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation><reference attribute="isInCrisis"><reference attribute="case"/></reference></derivation>
  </Attribute>
  <Attribute name="tagTimelines">
    <type>
      <javaclass name="List">
        <ruleclass name="AbstractTagTimeline" ruleset="ProductEligibilityEntitlementRuleSet"/>
      </javaclass>
    </type>
    <derivation>
      <fixedlist>
        <listof><ruleclass name="AbstractTagTimeline" ruleset="ProductEligibilityEntitlementRuleSet"/></listof>
        <members><create ruleclass="CrisisTag"><reference attribute="case"/></create></members>
      </fixedlist>
    </derivation>
  </Attribute>
</Class>
