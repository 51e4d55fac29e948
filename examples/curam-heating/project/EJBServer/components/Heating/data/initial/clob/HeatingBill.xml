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
        <RelatedCPAttribute name="payer" cpRoleType="MEM" participantType="Person"/>
      </Attribute>
      <Attribute>
        <DataAttribute name="fuel" mandatory="true" volatile="false">
          <DomainType dataType="Codetable"><CodetableOptions codetableName="FuelType"/></DomainType>
        </DataAttribute>
      </Attribute>
      <Attribute>
        <DataAttribute name="monthlyCost" mandatory="true" volatile="true">
          <DomainType dataType="Money"/>
        </DataAttribute>
      </Attribute>
    </Attributes>
    <Relationships>
      <Relationship><MandatoryParent evidenceTypeCode="DET3" name="dwelling"/></Relationship>
    </Relationships>
  </Model>
</EvidenceTypeVersion>
