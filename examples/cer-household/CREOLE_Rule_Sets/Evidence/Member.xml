<?xml version="1.0" encoding="UTF-8"?>
<Class name="Member" extends="ActiveSuccessionSet" extendsRuleSet="PropagatorRuleSet">
  <Annotations><SuccessionSetPopulation startDateAttribute="joinedOn" endDateAttribute="leftOn"/></Annotations>
  <Attribute name="dateOfBirth">
    <Annotations><Label name="Date of birth"/></Annotations>
    <type><javaclass name="curam.util.type.Date"/></type>
    <derivation><specified/></derivation>
  </Attribute>
  <Attribute name="joinedOn">
    <Annotations><Label name="First day in the household"/></Annotations>
    <type><javaclass name="curam.util.type.Date"/></type>
    <derivation><specified/></derivation>
  </Attribute>
  <Attribute name="leftOn">
    <Annotations><Label name="Last day in the household"/></Annotations>
    <type><javaclass name="curam.util.type.Date"/></type>
    <derivation><specified/></derivation>
  </Attribute>
  <Attribute name="isAdultTimeline">
    <Annotations><Label name="Is an adult"/><Legislation link="Household Support Rules, section 2"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <compare comparison="&gt;=">
          <intervalvalue>
            <call class="decisis.Dates" method="ageTimeline">
              <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
              <arguments><reference attribute="dateOfBirth"/></arguments>
            </call>
          </intervalvalue>
          <Number value="18"/>
        </compare>
      </timelineoperation>
    </derivation>
  </Attribute>
</Class>
