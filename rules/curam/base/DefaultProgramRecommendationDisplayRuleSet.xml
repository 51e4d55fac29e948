<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: the bases of a recommended program's display rules. -->
<RuleSet name="DefaultProgramRecommendationDisplayRuleSet">
  <Class name="DefaultProgramRecommendationDisplayCase" extends="ProgramRecommendationDisplayCase" extendsRuleSet="ProgramRecommendationDisplayRuleSet"/>
  <Class name="DefaultProgramRecommendationSubscreenDisplay"/>
</RuleSet>
