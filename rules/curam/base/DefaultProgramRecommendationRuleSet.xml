<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: the bases of a recommended program. -->
<RuleSet name="DefaultProgramRecommendationRuleSet">
  <Class name="DefaultProgramRecommendationCase" extends="AbstractCase" extendsRuleSet="ProductEligibilityEntitlementRuleSet"/>
  <Class name="DefaultProgramRecommender"/>
  <Class name="DefaultSimulatedDetermination"/>
</RuleSet>
