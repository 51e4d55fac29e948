<?xml version="1.0" encoding="UTF-8"?>
<Class name="IncomeCalculator">
  <Initialization>
    <Attribute name="income">
      <type><ruleclass name="Income" ruleset="IncomeDataRuleSet"/></type>
    </Attribute>
    <Attribute name="members">
      <type><javaclass name="List"><ruleclass name="MemberCalculator"/></javaclass></type>
    </Attribute>
  </Initialization>
  <Attribute name="monthlyAmount">
    <Annotations>
      <Label name="Income by the month"/>
      <Legislation link="Heating Allowance Rules, rule 3"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <choose>
          <type><javaclass name="Number"/></type>
          <test>
            <intervalvalue>
              <reference attribute="frequency"><reference attribute="income"/></reference>
            </intervalvalue>
          </test>
          <when>
            <condition><Code table="IncomeFrequency"><String value="IF1"/></Code></condition>
            <value>
              <arithmetic operation="/" decimalPlaces="2" rounding="half_up">
                <arithmetic operation="*">
                  <intervalvalue>
                    <reference attribute="amount"><reference attribute="income"/></reference>
                  </intervalvalue>
                  <Number value="52"/>
                </arithmetic>
                <Number value="12"/>
              </arithmetic>
            </value>
          </when>
          <when>
            <condition><Code table="IncomeFrequency"><String value="IF3"/></Code></condition>
            <value>
              <arithmetic operation="/" decimalPlaces="2" rounding="half_up">
                <intervalvalue>
                  <reference attribute="amount"><reference attribute="income"/></reference>
                </intervalvalue>
                <Number value="12"/>
              </arithmetic>
            </value>
          </when>
          <otherwise>
            <value>
              <intervalvalue><reference attribute="amount"><reference attribute="income"/></reference></intervalvalue>
            </value>
          </otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="isOfAdultMember">
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <any>
          <dynamiclist>
            <list><reference attribute="members"/></list>
            <listitemexpression>
              <all>
                <fixedlist>
                  <listof><javaclass name="Boolean"/></listof>
                  <members>
                    <equals>
                      <reference attribute="member"><reference attribute="member"><current/></reference></reference>
                      <reference attribute="earner"><reference attribute="income"/></reference>
                    </equals>
                    <intervalvalue><reference attribute="isAdult"><current/></reference></intervalvalue>
                  </members>
                </fixedlist>
              </all>
            </listitemexpression>
          </dynamiclist>
        </any>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="countableAmount">
    <Annotations><Label name="Income that counts"/><Legislation link="Heating Allowance Rules, rule 3"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <choose>
          <type><javaclass name="Number"/></type>
          <when>
            <condition><not><intervalvalue><reference attribute="isOfAdultMember"/></intervalvalue></not></condition>
            <value><Number value="0"/></value>
          </when>
          <when>
            <condition>
              <equals>
                <reference attribute="incomeType"><reference attribute="income"/></reference>
                <Code table="IncomeType"><String value="IT3"/></Code>
              </equals>
            </condition>
            <value><Number value="0"/></value>
          </when>
          <when>
            <condition>
              <equals>
                <reference attribute="incomeType"><reference attribute="income"/></reference>
                <Code table="IncomeType"><String value="IT1"/></Code>
              </equals>
            </condition>
            <value>
              <arithmetic operation="*" decimalPlaces="2" rounding="half_up">
                <intervalvalue><reference attribute="monthlyAmount"/></intervalvalue>
                <arithmetic operation="-">
                  <Number value="1"/>
                  <intervalvalue><rate table="HeatingLimits" row="WageDisregard" column="Share"/></intervalvalue>
                </arithmetic>
              </arithmetic>
            </value>
          </when>
          <otherwise><value><intervalvalue><reference attribute="monthlyAmount"/></intervalvalue></value></otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
</Class>
