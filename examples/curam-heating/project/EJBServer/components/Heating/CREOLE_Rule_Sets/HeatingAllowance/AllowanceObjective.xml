<?xml version="1.0" encoding="UTF-8"?>
<Class name="AllowanceObjective" extends="DefaultObjectiveTimeline" extendsRuleSet="DefaultProductEligibilityEntitlementRuleSet">
  <Initialization><Attribute name="case"><type><ruleclass name="HeatingCase"/></type></Attribute></Initialization>
  <Attribute name="objectiveType">
    <type><ruleclass name="AbstractObjectiveType" ruleset="ProductEligibilityEntitlementRuleSet"/></type>
    <derivation><create ruleclass="AllowanceType" ruleset="HeatingStructureRuleSet"/></derivation>
  </Attribute>
  <Attribute name="isEntitledTimeline">
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation><reference attribute="isEligibleTimeline"><reference attribute="case"/></reference></derivation>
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
        <members><create ruleclass="MonthlyTag"><reference attribute="case"/></create></members>
      </fixedlist>
    </derivation>
  </Attribute>
</Class>
