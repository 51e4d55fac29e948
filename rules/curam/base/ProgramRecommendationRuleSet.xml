<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: a member of a recommended program. -->
<RuleSet name="ProgramRecommendationRuleSet">
  <Class name="Member">
    <Attribute name="caseParticipantRoleID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="mandatoryMemberIndicator">
      <type><javaclass name="Boolean"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
