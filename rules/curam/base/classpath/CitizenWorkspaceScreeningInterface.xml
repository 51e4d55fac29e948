<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: the bases that screening rules include from the class path. -->
<RuleSet name="CitizenWorkspaceScreeningInterface">
  <Class name="AbstractScreeningResult" abstract="true"/>
  <Class name="AbstractProgram" abstract="true"/>
</RuleSet>
