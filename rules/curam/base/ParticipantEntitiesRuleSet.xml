<?xml version="1.0" encoding="UTF-8"?>
<!-- A stand-in written for Decisis: people, their addresses and their relationships. -->
<RuleSet name="ParticipantEntitiesRuleSet">
  <Class name="ConcernRole">
    <Attribute name="concernRoleID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="concernRoleName">
      <type><javaclass name="String"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="concernRoleType">
      <type><codetableentry table="ConcernRoleType"/></type>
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
    <Attribute name="primaryAddressID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
  <Class name="Person">
    <Attribute name="concernRoleID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="dateOfBirth">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="dateOfDeath">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="gender">
      <type><codetableentry table="Gender"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="maritalStatusCode">
      <type><codetableentry table="MaritalStatus"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
  <Class name="ProspectPerson">
    <Attribute name="concernRoleID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="dateOfBirth">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="dateOfDeath">
      <type><javaclass name="curam.util.type.Date"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="gender">
      <type><codetableentry table="Gender"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="maritalStatusCode">
      <type><codetableentry table="MaritalStatus"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
  <Class name="Address">
    <Attribute name="addressID"><type><javaclass name="Number"/></type><derivation><specified/></derivation></Attribute>
    <Attribute name="addressData">
      <type><javaclass name="String"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="countryCode">
      <type><codetableentry table="AddressCountry"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
  <Class name="ConcernRoleRelationship">
    <Attribute name="concernRoleID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="relConcernRoleID">
      <type><javaclass name="Number"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="relationshipType">
      <type><codetableentry table="RelationshipTypeCode"/></type>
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
    <Attribute name="statusCode">
      <type><codetableentry table="RecordStatus"/></type>
      <derivation><specified/></derivation>
    </Attribute>
  </Class>
</RuleSet>
