<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: what all evidence has. -->
<RuleSet name="PropagatorRuleSet">
  <Class name="ActiveSuccessionSet">
    <Attribute name="caseID"><type><javaclass name="Long"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="successionID">
      <type><javaclass name="Long"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="exists">
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
  <Class name="ActiveInEditSuccessionSet">
    <Attribute name="caseID"><type><javaclass name="Long"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="successionID">
      <type><javaclass name="Long"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="exists">
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
  <Class name="ActiveEvidenceRow">
    <Attribute name="caseID"><type><javaclass name="Long"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="successionID">
      <type><javaclass name="Long"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="correctionSetID">
      <type><javaclass name="String"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="evidenceDescriptorID">
      <type><javaclass name="Long"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="effectiveDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
  <Class name="ActiveInEditEvidenceRow">
    <Attribute name="caseID"><type><javaclass name="Long"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="successionID">
      <type><javaclass name="Long"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="correctionSetID">
      <type><javaclass name="String"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="evidenceDescriptorID">
      <type><javaclass name="Long"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="effectiveDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
