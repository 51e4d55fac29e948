<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="HouseholdEvidence">
  <Include><RelativePath value="Evidence\Member.xml"/></Include>
  <Include><RelativePath value="Evidence\Income.xml"/></Include>
</RuleSet>
