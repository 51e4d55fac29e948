<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: the bases of a record's calculated attributes. -->
<RuleSet name="EvidenceCalculatedAttributesRuleSet">
  <Class name="DefaultCalculatedAttributes"/>
  <Class name="DefaultCalculateOnCreateAttributes"/>
</RuleSet>
