<?xml version="1.0" encoding="UTF-8"?>
<Class name="BillCalculator">
  <Initialization>
    <Attribute name="bill">
      <type><ruleclass name="HeatingBill" ruleset="HeatingBillDataRuleSet"/></type>
    </Attribute>
  </Initialization>
  <Attribute name="cap">
    <Annotations>
      <Label name="Most that counts for the fuel"/>
      <Legislation link="Heating Allowance Rules, rule 5"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <choose>
          <type><javaclass name="Number"/></type>
          <test><reference attribute="fuel"><reference attribute="bill"/></reference></test>
          <when>
            <condition><Code table="FuelType"><String value="FT1"/></Code></condition>
            <value><intervalvalue><rate table="HeatingAward" row="FT1" column="Cap"/></intervalvalue></value>
          </when>
          <when>
            <condition><Code table="FuelType"><String value="FT2"/></Code></condition>
            <value><intervalvalue><rate table="HeatingAward" row="FT2" column="Cap"/></intervalvalue></value>
          </when>
          <otherwise>
            <value><intervalvalue><rate table="HeatingAward" row="FT3" column="Cap"/></intervalvalue></value>
          </otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="allowedCost">
    <Annotations><Label name="Cost that counts"/><Legislation link="Heating Allowance Rules, rule 5"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <choose>
          <type><javaclass name="Number"/></type>
          <when>
            <condition>
              <intervalvalue>
                <reference attribute="mainHome">
                  <reference attribute="dwelling"><reference attribute="bill"/></reference>
                </reference>
              </intervalvalue>
            </condition>
            <value>
              <min>
                <fixedlist>
                  <listof><javaclass name="Number"/></listof>
                  <members>
                    <intervalvalue>
                      <reference attribute="monthlyCost"><reference attribute="bill"/></reference>
                    </intervalvalue>
                    <intervalvalue><reference attribute="cap"/></intervalvalue>
                  </members>
                </fixedlist>
              </min>
            </value>
          </when>
          <otherwise><value><Number value="0"/></value></otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
</Class>
