<?xml version="1.0" encoding="UTF-8"?>
<EvidenceTypeVersion businessStartDate="startDate" businessEndDate="endDate">
  <Model>
    <Attributes>
      <Attribute>
        <DataAttribute name="startDate" mandatory="true" volatile="false">
          <DomainType dataType="Date"/>
        </DataAttribute>
      </Attribute>
      <Attribute>
        <DataAttribute name="endDate" mandatory="false" volatile="false"><DomainType dataType="Date"/></DataAttribute>
      </Attribute>
      <Attribute>
        <RelatedCPAttribute name="occupier" cpRoleType="MEM" participantType="Person"/>
      </Attribute>
      <Attribute>
        <DataAttribute name="mainHome" mandatory="true" volatile="true">
          <DomainType dataType="Boolean"/>
        </DataAttribute>
      </Attribute>
      <Attribute>
        <DataAttribute name="addressID" mandatory="true" volatile="false">
          <DomainType dataType="Integer"/>
        </DataAttribute>
      </Attribute>
    </Attributes>
  </Model>
</EvidenceTypeVersion>
