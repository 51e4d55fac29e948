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
        <RelatedCPAttribute name="earner" cpRoleType="MEM" participantType="Person"/>
      </Attribute>
      <Attribute>
        <DataAttribute name="amount" mandatory="true" volatile="true"><DomainType dataType="Money"/></DataAttribute>
      </Attribute>
      <Attribute>
        <DataAttribute name="frequency" mandatory="true" volatile="true">
          <DomainType dataType="Codetable"><CodetableOptions codetableName="IncomeFrequency"/></DomainType>
        </DataAttribute>
      </Attribute>
      <Attribute>
        <DataAttribute name="incomeType" mandatory="true" volatile="false">
          <DomainType dataType="Codetable"><CodetableOptions codetableName="IncomeType"/></DomainType>
        </DataAttribute>
      </Attribute>
    </Attributes>
  </Model>
</EvidenceTypeVersion>
