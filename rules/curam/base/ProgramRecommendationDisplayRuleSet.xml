<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: the base of a recommended program's display rules. -->
<RuleSet name="ProgramRecommendationDisplayRuleSet">
  <Class name="ProgramRecommendationDisplayCase">
    <Attribute name="productDeliveryCase">
      <type><ruleclass name="ProductDeliveryCase" ruleset="ProductEligibilityEntitlementRuleSet"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="displayCategoryID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
