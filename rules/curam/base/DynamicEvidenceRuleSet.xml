<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: one version of a record, and the look-ups of generated evidence. -->
<RuleSet name="DynamicEvidenceRuleSet">
  <Class name="CaseParticipantRoleCalculator">
    <Initialization>
      <Attribute name="caseParticipantRoleID"><type><javaclass name="Number"/></type></Attribute>
    </Initialization>
    <Attribute name="caseParticipantRoleRecord">
      <type><ruleclass name="CaseParticipantRole" ruleset="CaseEntitiesRuleSet"/></type>
      <derivation>
        <singleitem onEmpty="returnNull" onMultiple="error">
          <readall ruleclass="CaseParticipantRole" ruleset="CaseEntitiesRuleSet">
            <match retrievedattribute="caseParticipantRoleID"><reference attribute="caseParticipantRoleID"/></match>
          </readall>
        </singleitem>
      </derivation>
    </Attribute>
  </Class>
  <Class name="AddressCalculator">
    <Initialization>
      <Attribute name="addressID"><type><javaclass name="Number"/></type></Attribute>
    </Initialization>
    <Attribute name="addressRecord">
      <type><ruleclass name="Address" ruleset="ParticipantEntitiesRuleSet"/></type>
      <derivation>
        <singleitem onEmpty="returnNull" onMultiple="error">
          <readall ruleclass="Address" ruleset="ParticipantEntitiesRuleSet">
            <match retrievedattribute="addressID"><reference attribute="addressID"/></match>
          </readall>
        </singleitem>
      </derivation>
    </Attribute>
  </Class>
  <Class name="DynamicEvidence">
    <Attribute name="caseID"><type><javaclass name="Number"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="successionID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="correctionSetID">
      <type><javaclass name="String"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="effectiveFrom">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="status">
      <type><codetableentry table="EvidenceDescriptorStatus"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="caseRecord">
      <type><ruleclass name="CaseHeader" ruleset="CaseEntitiesRuleSet"/></type>
      <derivation>
        <singleitem onEmpty="returnNull" onMultiple="error">
          <readall ruleclass="CaseHeader" ruleset="CaseEntitiesRuleSet">
            <match retrievedattribute="caseID"><reference attribute="caseID"/></match>
          </readall>
        </singleitem>
      </derivation>
    </Attribute>
  </Class>
</RuleSet>
