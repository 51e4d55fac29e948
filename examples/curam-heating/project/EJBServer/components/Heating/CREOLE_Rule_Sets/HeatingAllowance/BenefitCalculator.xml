<?xml version="1.0" encoding="UTF-8"?>
<Class name="BenefitCalculator">
  <Initialization>
    <Attribute name="benefit">
      <type><ruleclass name="OtherBenefit" ruleset="OtherBenefitDataRuleSet"/></type>
    </Attribute>
    <Attribute name="members">
      <type><javaclass name="List"><ruleclass name="MemberCalculator"/></javaclass></type>
    </Attribute>
  </Initialization>
  <Attribute name="isReceived">
    <Annotations>
      <Label name="Received by a member"/>
      <Legislation link="Heating Allowance Rules, rule 12"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <all>
          <fixedlist>
            <listof><javaclass name="Boolean"/></listof>
            <members>
              <intervalvalue><reference attribute="exists"><reference attribute="benefit"/></reference></intervalvalue>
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
                            <reference attribute="recipient"><reference attribute="benefit"/></reference>
                          </equals>
                          <intervalvalue><reference attribute="isInHousehold"><current/></reference></intervalvalue>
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
  <Attribute name="isPassport">
    <Annotations><Label name="Social assistance"/><Legislation link="Heating Allowance Rules, rule 12"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <all>
          <fixedlist>
            <listof><javaclass name="Boolean"/></listof>
            <members>
              <equals>
                <reference attribute="benefitType"><reference attribute="benefit"/></reference>
                <Code table="OtherBenefitType"><String value="OB1"/></Code>
              </equals>
              <intervalvalue><reference attribute="isReceived"/></intervalvalue>
            </members>
          </fixedlist>
        </all>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="subsidy">
    <Annotations><Label name="Fuel subsidy"/><Legislation link="Heating Allowance Rules, rule 12"/></Annotations>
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
                    <equals>
                      <reference attribute="benefitType"><reference attribute="benefit"/></reference>
                      <Code table="OtherBenefitType"><String value="OB2"/></Code>
                    </equals>
                    <intervalvalue><reference attribute="isReceived"/></intervalvalue>
                  </members>
                </fixedlist>
              </all>
            </condition>
            <value>
              <intervalvalue>
                <reference attribute="monthlyAmount"><reference attribute="benefit"/></reference>
              </intervalvalue>
            </value>
          </when>
          <otherwise><value><Number value="0"/></value></otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
</Class>
