<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: advice to a caseworker. -->
<RuleSet name="CoreAdvisorRuleSet">
  <Class name="NumberParameter">
    <Attribute name="value"><type><javaclass name="Number"/></type><derivation><specified/></derivation></Attribute>
  </Class>
  <Class name="AbstractAdviceContext" abstract="true"/>
  <Class name="AbstractAdviceItem" abstract="true"/>
</RuleSet>
