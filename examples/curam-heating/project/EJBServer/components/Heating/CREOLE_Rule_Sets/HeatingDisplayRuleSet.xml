<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="HeatingDisplayRuleSet">
  <Class name="Summary" extends="DefaultCase" extendsRuleSet="DefaultProductDecisionDetailsRuleSet">
    <Attribute name="case">
      <type><ruleclass name="HeatingCase" ruleset="HeatingAllowanceRuleSet"/></type>
      <derivation>
        <create ruleclass="HeatingCase" ruleset="HeatingAllowanceRuleSet">
          <specify attribute="productDeliveryCase"><reference attribute="productDeliveryCase"/></specify>
        </create>
      </derivation>
    </Attribute>
    <Attribute name="income">
      <Annotations><Label name="Income test"/><Display/></Annotations>
      <type>
        <javaclass name="curam.creole.value.Timeline"><javaclass name="curam.creole.value.Message"/></javaclass>
      </type>
      <derivation>
        <timelineoperation>
          <choose>
            <type><javaclass name="curam.creole.value.Message"/></type>
            <when>
              <condition>
                <intervalvalue>
                  <reference attribute="isWithinLimit"><reference attribute="case"/></reference>
                </intervalvalue>
              </condition>
              <value>
                <ResourceMessage key="within" resourceBundle="org.example.heating.Decision">
                  <intervalvalue>
                    <reference attribute="monthlyIncome"><reference attribute="case"/></reference>
                  </intervalvalue>
                  <intervalvalue>
                    <reference attribute="incomeLimit"><reference attribute="case"/></reference>
                  </intervalvalue>
                  <intervalvalue>
                    <reference attribute="householdSize"><reference attribute="case"/></reference>
                  </intervalvalue>
                </ResourceMessage>
              </value>
            </when>
            <otherwise>
              <value>
                <ResourceMessage key="over" resourceBundle="org.example.heating.Decision">
                  <intervalvalue>
                    <reference attribute="monthlyIncome"><reference attribute="case"/></reference>
                  </intervalvalue>
                  <intervalvalue>
                    <reference attribute="incomeLimit"><reference attribute="case"/></reference>
                  </intervalvalue>
                  <intervalvalue>
                    <reference attribute="householdSize"><reference attribute="case"/></reference>
                  </intervalvalue>
                </ResourceMessage>
              </value>
            </otherwise>
          </choose>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="deductions">
      <Annotations><Label name="Deductions"/><Display/></Annotations>
      <type>
        <javaclass name="curam.creole.value.Timeline"><javaclass name="curam.creole.value.Message"/></javaclass>
      </type>
      <derivation>
        <timelineoperation>
          <choose>
            <type><javaclass name="curam.creole.value.Message"/></type>
            <when>
              <condition>
                <compare comparison="&gt;">
                  <intervalvalue>
                    <reference attribute="deductions"><reference attribute="case"/></reference>
                  </intervalvalue>
                  <Number value="0"/>
                </compare>
              </condition>
              <value>
                <ResourceMessage key="deductions" resourceBundle="org.example.heating.Decision">
                  <intervalvalue>
                    <reference attribute="deductions"><reference attribute="case"/></reference>
                  </intervalvalue>
                </ResourceMessage>
              </value>
            </when>
            <otherwise><value><null/></value></otherwise>
          </choose>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="assets">
      <Annotations><Label name="Asset test"/><Display/></Annotations>
      <type>
        <javaclass name="curam.creole.value.Timeline"><javaclass name="curam.creole.value.Message"/></javaclass>
      </type>
      <derivation>
        <timelineoperation>
          <choose>
            <type><javaclass name="curam.creole.value.Message"/></type>
            <when>
              <condition>
                <not>
                  <intervalvalue>
                    <reference attribute="isWithinAssetLimit"><reference attribute="case"/></reference>
                  </intervalvalue>
                </not>
              </condition>
              <value>
                <ResourceMessage key="assets" resourceBundle="org.example.heating.Decision">
                  <intervalvalue>
                    <reference attribute="countableAssets"><reference attribute="case"/></reference>
                  </intervalvalue>
                  <intervalvalue>
                    <reference attribute="assetLimit"><reference attribute="case"/></reference>
                  </intervalvalue>
                </ResourceMessage>
              </value>
            </when>
            <otherwise><value><null/></value></otherwise>
          </choose>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="passported">
      <Annotations><Label name="Social assistance"/><Display/></Annotations>
      <type>
        <javaclass name="curam.creole.value.Timeline"><javaclass name="curam.creole.value.Message"/></javaclass>
      </type>
      <derivation>
        <timelineoperation>
          <choose>
            <type><javaclass name="curam.creole.value.Message"/></type>
            <when>
              <condition>
                <intervalvalue>
                  <reference attribute="isPassported"><reference attribute="case"/></reference>
                </intervalvalue>
              </condition>
              <value><ResourceMessage key="passported" resourceBundle="org.example.heating.Decision"/></value>
            </when>
            <otherwise><value><null/></value></otherwise>
          </choose>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="adult">
      <Annotations><Label name="Adult"/><Display/></Annotations>
      <type>
        <javaclass name="curam.creole.value.Timeline"><javaclass name="curam.creole.value.Message"/></javaclass>
      </type>
      <derivation>
        <timelineoperation>
          <choose>
            <type><javaclass name="curam.creole.value.Message"/></type>
            <when>
              <condition>
                <not>
                  <intervalvalue>
                    <reference attribute="hasAdult"><reference attribute="case"/></reference>
                  </intervalvalue>
                </not>
              </condition>
              <value><ResourceMessage key="noAdult" resourceBundle="org.example.heating.Decision"/></value>
            </when>
            <otherwise><value><null/></value></otherwise>
          </choose>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="heating">
      <Annotations><Label name="Heating cost"/><Display/></Annotations>
      <type>
        <javaclass name="curam.creole.value.Timeline"><javaclass name="curam.creole.value.Message"/></javaclass>
      </type>
      <derivation>
        <timelineoperation>
          <choose>
            <type><javaclass name="curam.creole.value.Message"/></type>
            <when>
              <condition>
                <not>
                  <intervalvalue>
                    <reference attribute="paysForHeating"><reference attribute="case"/></reference>
                  </intervalvalue>
                </not>
              </condition>
              <value><ResourceMessage key="noCost" resourceBundle="org.example.heating.Decision"/></value>
            </when>
            <otherwise><value><null/></value></otherwise>
          </choose>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="sanction">
      <Annotations><Label name="Sanction"/><Display/></Annotations>
      <type>
        <javaclass name="curam.creole.value.Timeline"><javaclass name="curam.creole.value.Message"/></javaclass>
      </type>
      <derivation>
        <timelineoperation>
          <choose>
            <type><javaclass name="curam.creole.value.Message"/></type>
            <when>
              <condition>
                <intervalvalue>
                  <reference attribute="isSanctioned"><reference attribute="case"/></reference>
                </intervalvalue>
              </condition>
              <value><ResourceMessage key="sanctioned" resourceBundle="org.example.heating.Decision"/></value>
            </when>
            <otherwise><value><null/></value></otherwise>
          </choose>
        </timelineoperation>
      </derivation>
    </Attribute>
  </Class>
  <Class name="Award" extends="DefaultCase" extendsRuleSet="DefaultProductDecisionDetailsRuleSet">
    <Attribute name="case">
      <type><ruleclass name="HeatingCase" ruleset="HeatingAllowanceRuleSet"/></type>
      <derivation>
        <create ruleclass="HeatingCase" ruleset="HeatingAllowanceRuleSet">
          <specify attribute="productDeliveryCase"><reference attribute="productDeliveryCase"/></specify>
        </create>
      </derivation>
    </Attribute>
    <Attribute name="amount">
      <Annotations><Label name="Monthly allowance"/><Display domain="CURAM_AMOUNT"/></Annotations>
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
      <derivation><reference attribute="monthlyAllowance"><reference attribute="case"/></reference></derivation>
    </Attribute>
    <Attribute name="working">
      <Annotations><Label name="How it is worked out"/><Display/></Annotations>
      <type>
        <javaclass name="curam.creole.value.Timeline"><javaclass name="curam.creole.value.Message"/></javaclass>
      </type>
      <derivation>
        <timelineoperation>
          <choose>
            <type><javaclass name="curam.creole.value.Message"/></type>
            <when>
              <condition>
                <intervalvalue>
                  <reference attribute="isEligibleTimeline"><reference attribute="case"/></reference>
                </intervalvalue>
              </condition>
              <value>
                <ResourceMessage key="award" resourceBundle="org.example.heating.Decision">
                  <intervalvalue><reference attribute="share"><reference attribute="case"/></reference></intervalvalue>
                  <intervalvalue>
                    <reference attribute="allowedCost"><reference attribute="case"/></reference>
                  </intervalvalue>
                  <intervalvalue>
                    <reference attribute="supplement"><reference attribute="case"/></reference>
                  </intervalvalue>
                </ResourceMessage>
              </value>
            </when>
            <otherwise><value><null/></value></otherwise>
          </choose>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="subsidy">
      <Annotations><Label name="Fuel subsidy"/><Display/></Annotations>
      <type>
        <javaclass name="curam.creole.value.Timeline"><javaclass name="curam.creole.value.Message"/></javaclass>
      </type>
      <derivation>
        <timelineoperation>
          <choose>
            <type><javaclass name="curam.creole.value.Message"/></type>
            <when>
              <condition>
                <all>
                  <fixedlist>
                    <listof><javaclass name="Boolean"/></listof>
                    <members>
                      <intervalvalue>
                        <reference attribute="isEligibleTimeline"><reference attribute="case"/></reference>
                      </intervalvalue>
                      <compare comparison="&gt;">
                        <intervalvalue>
                          <reference attribute="fuelSubsidy"><reference attribute="case"/></reference>
                        </intervalvalue>
                        <Number value="0"/>
                      </compare>
                    </members>
                  </fixedlist>
                </all>
              </condition>
              <value>
                <ResourceMessage key="subsidy" resourceBundle="org.example.heating.Decision">
                  <intervalvalue>
                    <reference attribute="fuelSubsidy"><reference attribute="case"/></reference>
                  </intervalvalue>
                </ResourceMessage>
              </value>
            </when>
            <otherwise><value><null/></value></otherwise>
          </choose>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="crisis">
      <Annotations><Label name="Crisis grant"/><Display/></Annotations>
      <type>
        <javaclass name="curam.creole.value.Timeline"><javaclass name="curam.creole.value.Message"/></javaclass>
      </type>
      <derivation>
        <timelineoperation>
          <choose>
            <type><javaclass name="curam.creole.value.Message"/></type>
            <when>
              <condition>
                <intervalvalue>
                  <reference attribute="isInCrisis"><reference attribute="case"/></reference>
                </intervalvalue>
              </condition>
              <value>
                <ResourceMessage key="crisis" resourceBundle="org.example.heating.Decision">
                  <intervalvalue>
                    <reference attribute="crisisGrant"><reference attribute="case"/></reference>
                  </intervalvalue>
                </ResourceMessage>
              </value>
            </when>
            <otherwise><value><null/></value></otherwise>
          </choose>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="bills">
      <Annotations><Label name="Bills"/><DisplaySubscreen/></Annotations>
      <type><javaclass name="List"><ruleclass name="BillLine"/></javaclass></type>
      <derivation>
        <dynamiclist>
          <list><reference attribute="bills"><reference attribute="case"/></reference></list>
          <listitemexpression><create ruleclass="BillLine"><current/></create></listitemexpression>
        </dynamiclist>
      </derivation>
    </Attribute>
  </Class>
  <Class name="BillLine">
    <Initialization>
      <Attribute name="calculator">
        <type><ruleclass name="BillCalculator" ruleset="HeatingAllowanceRuleSet"/></type>
      </Attribute>
    </Initialization>
    <Attribute name="capped">
      <Annotations><Label name="Cap"/><Display/></Annotations>
      <type>
        <javaclass name="curam.creole.value.Timeline"><javaclass name="curam.creole.value.Message"/></javaclass>
      </type>
      <derivation>
        <timelineoperation>
          <choose>
            <type><javaclass name="curam.creole.value.Message"/></type>
            <when>
              <condition>
                <compare comparison="&gt;">
                  <intervalvalue>
                    <reference attribute="monthlyCost">
                      <reference attribute="bill"><reference attribute="calculator"/></reference>
                    </reference>
                  </intervalvalue>
                  <intervalvalue>
                    <reference attribute="cap"><reference attribute="calculator"/></reference>
                  </intervalvalue>
                </compare>
              </condition>
              <value>
                <ResourceMessage key="capped" resourceBundle="org.example.heating.Decision">
                  <reference attribute="fuel">
                    <reference attribute="bill"><reference attribute="calculator"/></reference>
                  </reference>
                  <intervalvalue>
                    <reference attribute="cap"><reference attribute="calculator"/></reference>
                  </intervalvalue>
                </ResourceMessage>
              </value>
            </when>
            <otherwise><value><null/></value></otherwise>
          </choose>
        </timelineoperation>
      </derivation>
    </Attribute>
  </Class>
</RuleSet>
