<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: a base that rules only extend. -->
<RuleSet name="ApplicationCaseCheckEligibilityRulesInterface">
  <Class name="AbstractApplicationCaseProgram" abstract="true"/>
</RuleSet>
