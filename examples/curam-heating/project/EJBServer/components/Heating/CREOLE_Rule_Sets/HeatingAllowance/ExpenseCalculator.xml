<?xml version="1.0" encoding="UTF-8"?>
<Class name="ExpenseCalculator">
  <Initialization>
    <Attribute name="expense"><type><ruleclass name="Expense" ruleset="ExpenseDataRuleSet"/></type></Attribute>
    <Attribute name="members">
      <type><javaclass name="List"><ruleclass name="MemberCalculator"/></javaclass></type>
    </Attribute>
  </Initialization>
  <Attribute name="netAmount">
    <Annotations>
      <Label name="Cost less what is reimbursed"/>
      <Legislation link="Heating Allowance Rules, rule 11"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <choose>
          <type><javaclass name="Number"/></type>
          <when>
            <condition>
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
                            <reference attribute="payer"><reference attribute="expense"/></reference>
                          </equals>
                          <intervalvalue><reference attribute="isInHousehold"><current/></reference></intervalvalue>
                        </members>
                      </fixedlist>
                    </all>
                  </listitemexpression>
                </dynamiclist>
              </any>
            </condition>
            <value>
              <max>
                <fixedlist>
                  <listof><javaclass name="Number"/></listof>
                  <members>
                    <Number value="0"/>
                    <arithmetic operation="-">
                      <intervalvalue>
                        <reference attribute="monthlyAmount"><reference attribute="expense"/></reference>
                      </intervalvalue>
                      <intervalvalue>
                        <reference attribute="reimbursed"><reference attribute="expense"/></reference>
                      </intervalvalue>
                    </arithmetic>
                  </members>
                </fixedlist>
              </max>
            </value>
          </when>
          <otherwise><value><Number value="0"/></value></otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="childCare">
    <Annotations>
      <Label name="Child care that counts"/>
      <Legislation link="Heating Allowance Rules, rule 11"/>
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
                    <equals>
                      <reference attribute="expenseType"><reference attribute="expense"/></reference>
                      <Code table="ExpenseType"><String value="ET1"/></Code>
                    </equals>
                    <any>
                      <dynamiclist>
                        <list><reference attribute="members"/></list>
                        <listitemexpression>
                          <intervalvalue><reference attribute="needsCare"><current/></reference></intervalvalue>
                        </listitemexpression>
                      </dynamiclist>
                    </any>
                  </members>
                </fixedlist>
              </all>
            </condition>
            <value><intervalvalue><reference attribute="netAmount"/></intervalvalue></value>
          </when>
          <otherwise><value><Number value="0"/></value></otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="medical">
    <Annotations>
      <Label name="Medical costs that count"/>
      <Legislation link="Heating Allowance Rules, rule 11"/>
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
                    <equals>
                      <reference attribute="expenseType"><reference attribute="expense"/></reference>
                      <Code table="ExpenseType"><String value="ET2"/></Code>
                    </equals>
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
                                  <reference attribute="payer"><reference attribute="expense"/></reference>
                                </equals>
                                <intervalvalue>
                                  <reference attribute="isVulnerable"><current/></reference>
                                </intervalvalue>
                              </members>
                            </fixedlist>
                          </all>
                        </listitemexpression>
                      </dynamiclist>
                    </any>
                  </members>
                </fixedlist>
              </all>
            </condition>
            <value><intervalvalue><reference attribute="netAmount"/></intervalvalue></value>
          </when>
          <otherwise><value><Number value="0"/></value></otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="support">
    <Annotations><Label name="Support paid"/><Legislation link="Heating Allowance Rules, rule 11"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <choose>
          <type><javaclass name="Number"/></type>
          <when>
            <condition>
              <equals>
                <reference attribute="expenseType"><reference attribute="expense"/></reference>
                <Code table="ExpenseType"><String value="ET3"/></Code>
              </equals>
            </condition>
            <value><intervalvalue><reference attribute="netAmount"/></intervalvalue></value>
          </when>
          <otherwise><value><Number value="0"/></value></otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
</Class>
