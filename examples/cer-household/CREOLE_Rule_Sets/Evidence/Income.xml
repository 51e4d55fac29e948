<?xml version="1.0" encoding="UTF-8"?>
<Class name="Income" extends="ActiveSuccessionSet" extendsRuleSet="PropagatorRuleSet">
  <Annotations><SuccessionSetPopulation startDateAttribute="startDate" endDateAttribute="endDate"/></Annotations>
  <Attribute name="earner">
    <Annotations><Label name="Who earns it"/></Annotations>
    <type><ruleclass name="Member"/></type>
    <derivation><specified/></derivation>
  </Attribute>
  <Attribute name="startDate">
    <Annotations><Label name="First day of the income"/></Annotations>
    <type><javaclass name="curam.util.type.Date"/></type>
    <derivation><specified/></derivation>
  </Attribute>
  <Attribute name="endDate">
    <Annotations><Label name="Last day of the income"/></Annotations>
    <type><javaclass name="curam.util.type.Date"/></type>
    <derivation><specified/></derivation>
  </Attribute>
  <Attribute name="monthlyAmount">
    <Annotations><Label name="Amount a month"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation><specified/></derivation>
  </Attribute>
  <Attribute name="countedTimeline">
    <Annotations>
      <Label name="Income of an adult in the household"/>
      <Legislation link="Household Support Rules, section 3"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <choose>
          <type><javaclass name="Number"/></type>
          <when>
            <condition>
              <all>
                <fixedlist>
                  <listof><javaclass name="Boolean"/></listof>
                  <members>
                    <intervalvalue>
                      <reference attribute="exists"><reference attribute="earner"/></reference>
                    </intervalvalue>
                    <intervalvalue>
                      <reference attribute="isAdultTimeline"><reference attribute="earner"/></reference>
                    </intervalvalue>
                  </members>
                </fixedlist>
              </all>
            </condition>
            <value><intervalvalue><reference attribute="monthlyAmount"/></intervalvalue></value>
          </when>
          <otherwise><value><Number value="0"/></value></otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
</Class>
