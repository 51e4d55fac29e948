<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: the base of a product's display rules. -->
<RuleSet name="DefaultProductDecisionDetailsRuleSet">
  <Class name="DefaultCase">
    <Attribute name="productDeliveryCase">
      <type><ruleclass name="ProductDeliveryCase" ruleset="ProductEligibilityEntitlementRuleSet"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
