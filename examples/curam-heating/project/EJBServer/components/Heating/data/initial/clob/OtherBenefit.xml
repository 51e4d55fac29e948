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
      <Attribute><RelatedCPAttribute name="recipient" cpRoleType="MEM" participantType="Person"/></Attribute>
      <Attribute>
        <DataAttribute name="benefitType" mandatory="true" volatile="false">
          <DomainType dataType="Codetable"><CodetableOptions codetableName="OtherBenefitType"/></DomainType>
        </DataAttribute>
      </Attribute>
      <Attribute>
        <DataAttribute name="monthlyAmount" mandatory="true" volatile="true">
          <DomainType dataType="Money"/>
        </DataAttribute>
      </Attribute>
    </Attributes>
  </Model>
</EvidenceTypeVersion>
