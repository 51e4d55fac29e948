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
      <Attribute><RelatedCPAttribute name="debtor" cpRoleType="MEM" participantType="Person"/></Attribute>
      <Attribute>
        <DataAttribute name="amountOwed" mandatory="true" volatile="true"><DomainType dataType="Money"/></DataAttribute>
      </Attribute>
      <Attribute>
        <DataAttribute name="disconnectionNotice" mandatory="true" volatile="true">
          <DomainType dataType="Boolean"/>
        </DataAttribute>
      </Attribute>
      <Attribute>
        <DataAttribute name="hasPaymentPlan" mandatory="true" volatile="true">
          <DomainType dataType="Boolean"/>
        </DataAttribute>
      </Attribute>
    </Attributes>
  </Model>
</EvidenceTypeVersion>
