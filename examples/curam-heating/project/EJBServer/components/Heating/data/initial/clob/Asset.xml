<?xml version="1.0" encoding="UTF-8"?>
<EvidenceTypeVersion businessStartDate="startDate" businessEndDate="endDate">
  <Model>
    <Attributes>
      <Attribute>
        <DataAttribute name="startDate" mandatory="true" volatile="false"><DomainType dataType="Date"/></DataAttribute>
      </Attribute>
      <Attribute>
        <DataAttribute name="endDate" mandatory="false" volatile="false"><DomainType dataType="Date"/></DataAttribute>
      </Attribute>
      <Attribute><RelatedCPAttribute name="owner" cpRoleType="MEM" participantType="Person"/></Attribute>
      <Attribute>
        <DataAttribute name="assetType" mandatory="true" volatile="false">
          <DomainType dataType="Codetable"><CodetableOptions codetableName="AssetType"/></DomainType>
        </DataAttribute>
      </Attribute>
      <Attribute>
        <DataAttribute name="marketValue" mandatory="true" volatile="true">
          <DomainType dataType="Money"/>
        </DataAttribute>
      </Attribute>
      <Attribute>
        <DataAttribute name="debt" mandatory="true" volatile="true"><DomainType dataType="Money"/></DataAttribute>
      </Attribute>
      <Attribute>
        <DataAttribute name="percentOwned" mandatory="true" volatile="false">
          <DomainType dataType="Integer"/>
        </DataAttribute>
      </Attribute>
    </Attributes>
  </Model>
</EvidenceTypeVersion>
