<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: the bases of a product's rules. -->
<RuleSet name="DefaultProductEligibilityEntitlementRuleSet">
  <Class name="DefaultCase" extends="AbstractCase" extendsRuleSet="ProductEligibilityEntitlementRuleSet"/>
  <Class name="DefaultObjectiveTimeline" extends="AbstractObjectiveTimeline" extendsRuleSet="ProductEligibilityEntitlementRuleSet"/>
  <Class name="DefaultTagTimeline" extends="AbstractTagTimeline" extendsRuleSet="ProductEligibilityEntitlementRuleSet"/>
  <Class name="DefaultObjectiveType" extends="AbstractObjectiveType" extendsRuleSet="ProductEligibilityEntitlementRuleSet"/>
  <Class name="DefaultTagType" extends="AbstractTagType" extendsRuleSet="ProductEligibilityEntitlementRuleSet"/>
  <Class name="DefaultProduct" extends="AbstractProduct" extendsRuleSet="ProductEligibilityEntitlementRuleSet"/>
</RuleSet>
