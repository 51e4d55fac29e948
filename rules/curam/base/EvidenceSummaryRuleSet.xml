<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: the base of a record's summary. -->
<RuleSet name="EvidenceSummaryRuleSet">
  <Class name="DefaultEvidenceSummary"/>
</RuleSet>
