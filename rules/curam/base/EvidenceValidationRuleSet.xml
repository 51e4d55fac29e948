<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: the checks made on saving evidence. -->
<RuleSet name="EvidenceValidationRuleSet">
  <Class name="Validation">
    <Initialization>
      <Attribute name="isFailure"><type><javaclass name="Boolean"/></type></Attribute>
      <Attribute name="failureMessage"><type><javaclass name="curam.creole.value.Message"/></type></Attribute>
    </Initialization>
    <Attribute name="informationalType">
      <type><javaclass name="curam.dynamicevidence.validation.impl.InformationalType"/></type>
      <derivation>
        <call class="curam.dynamicevidence.validation.impl.InformationalType" method="error"/>
      </derivation>
    </Attribute>
  </Class>
  <Class name="DefaultEvidenceValidationResult"/>
</RuleSet>
