<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: cases, and the roles of people in them. -->
<RuleSet name="CaseEntitiesRuleSet">
  <Class name="CaseHeader">
    <Attribute name="caseID"><type><javaclass name="Number"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="concernRoleID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="integratedCaseID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="caseTypeCode">
      <type><codetableentry table="CaseTypeCode"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="statusCode">
      <type><codetableentry table="CaseStatus"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="caseReference">
      <type><javaclass name="String"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="startDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="endDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
  <Class name="CaseParticipantRole">
    <Attribute name="caseParticipantRoleID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="caseID"><type><javaclass name="Number"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="participantRoleID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="typeCode">
      <type><codetableentry table="CaseParticipantRoleType"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="fromDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="toDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="recordStatus">
      <type><codetableentry table="RecordStatus"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="participantRole">
      <type><ruleclass name="ConcernRole" ruleset="ParticipantEntitiesRuleSet"/></type>
      <derivation>
        <singleitem onEmpty="returnNull" onMultiple="error">
          <readall ruleclass="ConcernRole" ruleset="ParticipantEntitiesRuleSet">
            <match retrievedattribute="concernRoleID"><reference attribute="participantRoleID"/></match>
          </readall>
        </singleitem>
      </derivation>
    </Attribute>
    <Attribute name="relatedCase">
      <type><ruleclass name="CaseHeader"/></type>
      <derivation>
        <singleitem onEmpty="returnNull" onMultiple="error">
          <readall ruleclass="CaseHeader">
            <match retrievedattribute="caseID"><reference attribute="caseID"/></match>
          </readall>
        </singleitem>
      </derivation>
    </Attribute>
  </Class>
  <Class name="ProductDelivery">
    <Attribute name="caseID"><type><javaclass name="Number"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="recipConcernRoleID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="productType">
      <type><codetableentry table="ProductType"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
  <Class name="CaseGroups">
    <Attribute name="caseID"><type><javaclass name="Number"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="concernRoleID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="startDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="endDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
  <Class name="CaseRelationship">
    <Attribute name="caseID"><type><javaclass name="Number"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="relatedCaseID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="typeCode">
      <type><codetableentry table="CaseRelationshipTypeCode"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="statusCode">
      <type><codetableentry table="RecordStatus"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="startDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="endDate">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
