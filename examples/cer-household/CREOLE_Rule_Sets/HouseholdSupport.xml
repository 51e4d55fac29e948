<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="HouseholdSupport">
  <Class name="SupportCase" extends="AbstractCase" extendsRuleSet="ProductEligibilityEntitlementRuleSet">
    <Attribute name="caseID">
      <Annotations><Label name="Case number"/></Annotations>
      <type><javaclass name="Long"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="members">
      <Annotations><Label name="Everyone who was ever in the household"/></Annotations>
      <type><javaclass name="List"><ruleclass name="Member" ruleset="HouseholdEvidence"/></javaclass></type>
      <derivation>
        <readall ruleclass="Member" ruleset="HouseholdEvidence">
          <match retrievedattribute="caseID"><reference attribute="caseID"/></match>
        </readall>
      </derivation>
    </Attribute>
    <Attribute name="incomes">
      <Annotations><Label name="Every income on the case"/></Annotations>
      <type><javaclass name="List"><ruleclass name="Income" ruleset="HouseholdEvidence"/></javaclass></type>
      <derivation>
        <readall ruleclass="Income" ruleset="HouseholdEvidence">
          <match retrievedattribute="caseID"><reference attribute="caseID"/></match>
        </readall>
      </derivation>
    </Attribute>
    <Attribute name="householdSize">
      <Annotations>
        <Label name="People in the household"/>
        <Legislation link="Household Support Rules, section 2"/>
      </Annotations>
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
      <derivation>
        <timelineoperation>
          <property name="size">
            <object>
              <filter>
                <list><reference attribute="members"/></list>
                <listitemexpression>
                  <intervalvalue><reference attribute="exists"><current/></reference></intervalvalue>
                </listitemexpression>
              </filter>
            </object>
          </property>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="monthlyIncome">
      <Annotations>
        <Label name="Counted monthly income"/>
        <Legislation link="Household Support Rules, section 3"/>
      </Annotations>
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
      <derivation>
        <timelineoperation>
          <sum>
            <dynamiclist>
              <list><reference attribute="incomes"/></list>
              <listitemexpression>
                <intervalvalue><reference attribute="countedTimeline"><current/></reference></intervalvalue>
              </listitemexpression>
            </dynamiclist>
          </sum>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="incomeLimit">
      <Annotations>
        <Label name="Monthly income limit"/>
        <Legislation link="Household Support Rules, section 4"/>
      </Annotations>
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
      <derivation>
        <timelineoperation>
          <arithmetic operation="+">
            <intervalvalue><rate table="HouseholdSupport" row="IncomeLimit" column="Household"/></intervalvalue>
            <arithmetic operation="*">
              <intervalvalue><rate table="HouseholdSupport" row="IncomeLimit" column="EachPerson"/></intervalvalue>
              <intervalvalue><reference attribute="householdSize"/></intervalvalue>
            </arithmetic>
          </arithmetic>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="hasMembers">
      <Annotations>
        <Label name="Someone lives in the household"/>
        <Legislation link="Household Support Rules, section 2"/>
      </Annotations>
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
      <derivation>
        <timelineoperation>
          <compare comparison="&gt;">
            <intervalvalue><reference attribute="householdSize"/></intervalvalue>
            <Number value="0"/>
          </compare>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="passesIncomeTest">
      <Annotations>
        <Label name="Income is within the limit"/>
        <Legislation link="Household Support Rules, section 4"/>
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
    <Attribute name="isEligibleTimeline">
      <Annotations>
        <Label name="Eligible for Household Support"/>
        <Legislation link="Household Support Rules, section 1"/>
      </Annotations>
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
      <derivation>
        <timelineoperation>
          <all>
            <fixedlist>
              <listof><javaclass name="Boolean"/></listof>
              <members>
                <intervalvalue><reference attribute="hasMembers"/></intervalvalue>
                <intervalvalue><reference attribute="passesIncomeTest"/></intervalvalue>
              </members>
            </fixedlist>
          </all>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="monthlyBenefit">
      <Annotations>
        <Label name="Monthly benefit"/>
        <Legislation link="Household Support Rules, section 5"/>
      </Annotations>
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
      <derivation>
        <timelineoperation>
          <choose>
            <type><javaclass name="Number"/></type>
            <when>
              <condition><intervalvalue><reference attribute="isEligibleTimeline"/></intervalvalue></condition>
              <value>
                <max>
                  <fixedlist>
                    <listof><javaclass name="Number"/></listof>
                    <members>
                      <intervalvalue><rate table="HouseholdSupport" row="Benefit" column="Minimum"/></intervalvalue>
                      <arithmetic operation="-" decimalPlaces="0" rounding="down">
                        <arithmetic operation="*">
                          <intervalvalue>
                            <rate table="HouseholdSupport" row="Benefit" column="EachPerson"/>
                          </intervalvalue>
                          <intervalvalue><reference attribute="householdSize"/></intervalvalue>
                        </arithmetic>
                        <arithmetic operation="*">
                          <intervalvalue><reference attribute="monthlyIncome"/></intervalvalue>
                          <Number value="20%"/>
                        </arithmetic>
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
    <Attribute name="summary">
      <Annotations><Label name="The case in one line"/></Annotations>
      <type>
        <javaclass name="curam.creole.value.Timeline"><javaclass name="curam.creole.value.Message"/></javaclass>
      </type>
      <derivation>
        <timelineoperation>
          <ResourceMessage key="summary" resourceBundle="household.Messages">
            <intervalvalue><reference attribute="householdSize"/></intervalvalue>
            <intervalvalue><reference attribute="monthlyIncome"/></intervalvalue>
          </ResourceMessage>
        </timelineoperation>
      </derivation>
    </Attribute>
    <Attribute name="objectiveTimelines">
      <Annotations><Label name="What the case can receive"/></Annotations>
      <type>
        <javaclass name="List">
          <ruleclass name="AbstractObjectiveTimeline" ruleset="ProductEligibilityEntitlementRuleSet"/>
        </javaclass>
      </type>
      <derivation>
        <fixedlist>
          <listof>
            <ruleclass name="AbstractObjectiveTimeline" ruleset="ProductEligibilityEntitlementRuleSet"/>
          </listof>
          <members><create ruleclass="CashObjective"><this/></create></members>
        </fixedlist>
      </derivation>
    </Attribute>
  </Class>
  <Class name="CashObjective" extends="AbstractObjectiveTimeline" extendsRuleSet="ProductEligibilityEntitlementRuleSet">
    <Initialization><Attribute name="case"><type><ruleclass name="SupportCase"/></type></Attribute></Initialization>
    <Attribute name="isEntitledTimeline">
      <Annotations><Label name="Entitled to cash"/></Annotations>
      <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
      <derivation><reference attribute="isEligibleTimeline"><reference attribute="case"/></reference></derivation>
    </Attribute>
    <Attribute name="tagTimelines">
      <Annotations><Label name="How the cash is paid"/></Annotations>
      <type>
        <javaclass name="List">
          <ruleclass name="AbstractTagTimeline" ruleset="ProductEligibilityEntitlementRuleSet"/>
        </javaclass>
      </type>
      <derivation>
        <fixedlist>
          <listof><ruleclass name="AbstractTagTimeline" ruleset="ProductEligibilityEntitlementRuleSet"/></listof>
          <members>
            <create ruleclass="MonthlyTag">
              <reference attribute="monthlyBenefit"><reference attribute="case"/></reference>
            </create>
          </members>
        </fixedlist>
      </derivation>
    </Attribute>
  </Class>
  <Class name="MonthlyTag" extends="AbstractTagTimeline" extendsRuleSet="ProductEligibilityEntitlementRuleSet">
    <Initialization>
      <Attribute name="valueTimeline">
        <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
      </Attribute>
    </Initialization>
  </Class>
</RuleSet>
