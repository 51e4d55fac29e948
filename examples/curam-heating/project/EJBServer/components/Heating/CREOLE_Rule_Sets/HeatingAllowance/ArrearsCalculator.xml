<?xml version="1.0" encoding="UTF-8"?>
<Class name="ArrearsCalculator">
  <Initialization>
    <Attribute name="arrears"><type><ruleclass name="Arrears" ruleset="ArrearsDataRuleSet"/></type></Attribute>
    <Attribute name="members">
      <type><javaclass name="List"><ruleclass name="MemberCalculator"/></javaclass></type>
    </Attribute>
  </Initialization>
  <Attribute name="isUrgent">
    <Annotations>
      <Label name="Facing disconnection, with no payment plan"/>
      <Legislation link="Heating Allowance Rules, rule 13"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <all>
          <fixedlist>
            <listof><javaclass name="Boolean"/></listof>
            <members>
              <intervalvalue>
                <reference attribute="disconnectionNotice"><reference attribute="arrears"/></reference>
              </intervalvalue>
              <not>
                <intervalvalue>
                  <reference attribute="hasPaymentPlan"><reference attribute="arrears"/></reference>
                </intervalvalue>
              </not>
              <any>
                <dynamiclist>
                  <list><reference attribute="members"/></list>
                  <listitemexpression>
                    <all>
                      <fixedlist>
                        <listof><javaclass name="Boolean"/></listof>
                        <members>
                          <equals>
                            <reference attribute="member">
                              <reference attribute="member"><current/></reference>
                            </reference>
                            <reference attribute="debtor"><reference attribute="arrears"/></reference>
                          </equals>
                          <intervalvalue><reference attribute="isAdult"><current/></reference></intervalvalue>
                        </members>
                      </fixedlist>
                    </all>
                  </listitemexpression>
                </dynamiclist>
              </any>
            </members>
          </fixedlist>
        </all>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="urgentAmount">
    <Annotations><Label name="Arrears that count"/><Legislation link="Heating Allowance Rules, rule 13"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <choose>
          <type><javaclass name="Number"/></type>
          <when>
            <condition><intervalvalue><reference attribute="isUrgent"/></intervalvalue></condition>
            <value>
              <intervalvalue>
                <reference attribute="amountOwed"><reference attribute="arrears"/></reference>
              </intervalvalue>
            </value>
          </when>
          <otherwise><value><Number value="0"/></value></otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
</Class>
