<?xml version="1.0" encoding="UTF-8"?>
<Class name="CrisisTag" extends="DefaultTagTimeline" extendsRuleSet="DefaultProductEligibilityEntitlementRuleSet">
  <Initialization><Attribute name="case"><type><ruleclass name="HeatingCase"/></type></Attribute></Initialization>
  <Attribute name="tagType">
    <type><ruleclass name="AbstractTagType" ruleset="ProductEligibilityEntitlementRuleSet"/></type>
    <derivation><create ruleclass="OnceTagType" ruleset="HeatingStructureRuleSet"/></derivation>
  </Attribute>
  <Attribute name="valueTimeline">
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Object"/></javaclass></type>
    <derivation><reference attribute="crisisGrant"><reference attribute="case"/></reference></derivation>
  </Attribute>
</Class>
