<?xml version="1.0" encoding="UTF-8"?>
<!-- The stand-in of release 0.1.0, with which its stored decisions are made again. -->
<RuleSet name="PropagatorRuleSet">
  <Class name="ActiveSuccessionSet">
    <Attribute name="caseID">
      <type><javaclass name="Long"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="successionID">
      <type><javaclass name="Long"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="exists">
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
