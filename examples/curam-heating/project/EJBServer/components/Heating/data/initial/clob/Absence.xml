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
      <Attribute><RelatedCPAttribute name="absentee" cpRoleType="MEM" participantType="Person"/></Attribute>
      <Attribute>
        <DataAttribute name="reason" mandatory="true" volatile="false">
          <DomainType dataType="Codetable"><CodetableOptions codetableName="AbsenceReason"/></DomainType>
        </DataAttribute>
      </Attribute>
    </Attributes>
  </Model>
</EvidenceTypeVersion>
