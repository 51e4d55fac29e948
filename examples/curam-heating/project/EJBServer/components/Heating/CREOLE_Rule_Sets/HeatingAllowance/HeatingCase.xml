<?xml version="1.0" encoding="UTF-8"?>
<Class name="HeatingCase" extends="DefaultCase" extendsRuleSet="DefaultProductEligibilityEntitlementRuleSet">
  <Attribute name="integratedCaseID">
    <type><javaclass name="Number"/></type>
    <derivation>
      <reference attribute="integratedCaseID">
        <reference attribute="caseHeader"><reference attribute="productDeliveryCase"/></reference>
      </reference>
    </derivation>
  </Attribute>
  <Attribute name="members">
    <type><javaclass name="List"><ruleclass name="MemberCalculator"/></javaclass></type>
    <derivation>
      <dynamiclist>
        <list>
          <readall ruleclass="HouseholdMember" ruleset="HouseholdMemberDataRuleSet">
            <match retrievedattribute="caseID"><reference attribute="integratedCaseID"/></match>
          </readall>
        </list>
        <listitemexpression><create ruleclass="MemberCalculator"><current/></create></listitemexpression>
      </dynamiclist>
    </derivation>
  </Attribute>
  <Attribute name="incomes">
    <type><javaclass name="List"><ruleclass name="IncomeCalculator"/></javaclass></type>
    <derivation>
      <dynamiclist>
        <list>
          <readall ruleclass="Income" ruleset="IncomeDataRuleSet">
            <match retrievedattribute="caseID"><reference attribute="integratedCaseID"/></match>
          </readall>
        </list>
        <listitemexpression>
          <create ruleclass="IncomeCalculator"><current/><reference attribute="members"/></create>
        </listitemexpression>
      </dynamiclist>
    </derivation>
  </Attribute>
  <Attribute name="bills">
    <type><javaclass name="List"><ruleclass name="BillCalculator"/></javaclass></type>
    <derivation>
      <dynamiclist>
        <list>
          <readall ruleclass="HeatingBill" ruleset="HeatingBillDataRuleSet">
            <match retrievedattribute="caseID"><reference attribute="integratedCaseID"/></match>
          </readall>
        </list>
        <listitemexpression><create ruleclass="BillCalculator"><current/></create></listitemexpression>
      </dynamiclist>
    </derivation>
  </Attribute>
  <Attribute name="householdSize">
    <Annotations><Label name="Household size"/><Legislation link="Heating Allowance Rules, rule 2"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <property name="size">
          <object>
            <filter>
              <list><reference attribute="members"/></list>
              <listitemexpression>
                <intervalvalue><reference attribute="isInHousehold"><current/></reference></intervalvalue>
              </listitemexpression>
            </filter>
          </object>
        </property>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="monthlyIncome">
    <Annotations><Label name="Monthly income"/><Legislation link="Heating Allowance Rules, rule 3"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <sum>
          <dynamiclist>
            <list><reference attribute="incomes"/></list>
            <listitemexpression>
              <intervalvalue><reference attribute="countableAmount"><current/></reference></intervalvalue>
            </listitemexpression>
          </dynamiclist>
        </sum>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="incomeLimit">
    <Annotations><Label name="Income limit"/><Legislation link="Heating Allowance Rules, rule 4"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <arithmetic operation="+">
          <intervalvalue><rate table="HeatingLimits" row="Base" column="Monthly"/></intervalvalue>
          <arithmetic operation="*">
            <intervalvalue><rate table="HeatingLimits" row="EachMember" column="Monthly"/></intervalvalue>
            <intervalvalue><reference attribute="householdSize"/></intervalvalue>
          </arithmetic>
        </arithmetic>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="allowedCost">
    <Annotations>
      <Label name="Heating cost that counts"/>
      <Legislation link="Heating Allowance Rules, rule 5"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <sum>
          <dynamiclist>
            <list><reference attribute="bills"/></list>
            <listitemexpression>
              <intervalvalue><reference attribute="allowedCost"><current/></reference></intervalvalue>
            </listitemexpression>
          </dynamiclist>
        </sum>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="hasAdult">
    <Annotations>
      <Label name="An adult lives in the home"/>
      <Legislation link="Heating Allowance Rules, rule 2"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <any>
          <dynamiclist>
            <list><reference attribute="members"/></list>
            <listitemexpression>
              <intervalvalue><reference attribute="isAdult"><current/></reference></intervalvalue>
            </listitemexpression>
          </dynamiclist>
        </any>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="isWithinLimit">
    <Annotations>
      <Label name="Income is within the limit"/>
      <Legislation link="Heating Allowance Rules, rule 4"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <compare comparison="&lt;=">
          <intervalvalue><reference attribute="monthlyIncome"/></intervalvalue>
          <intervalvalue><reference attribute="incomeLimit"/></intervalvalue>
        </compare>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="paysForHeating">
    <Annotations>
      <Label name="Pays to heat the main home"/>
      <Legislation link="Heating Allowance Rules, rule 5"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <compare comparison="&gt;">
          <intervalvalue><reference attribute="allowedCost"/></intervalvalue>
          <Number value="0"/>
        </compare>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="isSanctioned">
    <Annotations><Label name="Under a sanction"/><Legislation link="Heating Allowance Rules, rule 8"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <any>
          <dynamiclist>
            <list>
              <readall ruleclass="Sanction" ruleset="SanctionDataRuleSet">
                <match retrievedattribute="caseID"><reference attribute="integratedCaseID"/></match>
              </readall>
            </list>
            <listitemexpression>
              <intervalvalue><reference attribute="exists"><current/></reference></intervalvalue>
            </listitemexpression>
          </dynamiclist>
        </any>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="isEligibleTimeline">
    <Annotations>
      <Label name="Eligible for the allowance"/>
      <Legislation link="Heating Allowance Rules, rule 1"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <all>
          <fixedlist>
            <listof><javaclass name="Boolean"/></listof>
            <members>
              <intervalvalue><reference attribute="hasAdult"/></intervalvalue>
              <intervalvalue><reference attribute="isWithinLimit"/></intervalvalue>
              <intervalvalue><reference attribute="paysForHeating"/></intervalvalue>
              <not><intervalvalue><reference attribute="isSanctioned"/></intervalvalue></not>
            </members>
          </fixedlist>
        </all>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="share">
    <Annotations>
      <Label name="Share of the cost that is paid"/>
      <Legislation link="Heating Allowance Rules, rule 6"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <intervalvalue>
          <call class="org.example.heating.Statics" method="shareOfCost">
            <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
            <arguments><intervalvalue><reference attribute="monthlyIncome"/></intervalvalue></arguments>
          </call>
        </intervalvalue>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="supplement">
    <Annotations><Label name="Supplement"/><Legislation link="Heating Allowance Rules, rule 7"/></Annotations>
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
                    <intervalvalue><reference attribute="isVulnerable"><current/></reference></intervalvalue>
                  </listitemexpression>
                </dynamiclist>
              </any>
            </condition>
            <value>
              <intervalvalue><rate table="HeatingAward" row="Supplement" column="Monthly"/></intervalvalue>
            </value>
          </when>
          <otherwise><value><Number value="0"/></value></otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="monthlyAllowance">
    <Annotations><Label name="Monthly allowance"/><Legislation link="Heating Allowance Rules, rule 6"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <choose>
          <type><javaclass name="Number"/></type>
          <when>
            <condition><intervalvalue><reference attribute="isEligibleTimeline"/></intervalvalue></condition>
            <value>
              <arithmetic operation="+">
                <arithmetic operation="*" decimalPlaces="0" rounding="down">
                  <intervalvalue><reference attribute="allowedCost"/></intervalvalue>
                  <intervalvalue><reference attribute="share"/></intervalvalue>
                </arithmetic>
                <intervalvalue><reference attribute="supplement"/></intervalvalue>
              </arithmetic>
            </value>
          </when>
          <otherwise><value><Number value="0"/></value></otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="objectiveTimelines">
    <type>
      <javaclass name="List">
        <ruleclass name="AbstractObjectiveTimeline" ruleset="ProductEligibilityEntitlementRuleSet"/>
      </javaclass>
    </type>
    <derivation>
      <fixedlist>
        <listof><ruleclass name="AbstractObjectiveTimeline" ruleset="ProductEligibilityEntitlementRuleSet"/></listof>
        <members><create ruleclass="AllowanceObjective"><this/></create></members>
      </fixedlist>
    </derivation>
  </Attribute>
</Class>
