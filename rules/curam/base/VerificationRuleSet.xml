<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: rules that say whether a piece of evidence must be verified. -->
<RuleSet name="VerificationRuleSet">
  <Class name="VerificationDeterminator" abstract="true">
    <Attribute name="verificationDeterminatorParams">
      <type><ruleclass name="VerificationDeterminatorParams"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
  <Class name="VerificationDeterminatorParams">
    <Attribute name="caseID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="evidenceDescriptorID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
  <Class name="VerificationDeterminatorResult">
    <Attribute name="result">
      <type><javaclass name="Boolean"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="reason">
      <type><codetableentry table="VerificationSkippedReason"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
