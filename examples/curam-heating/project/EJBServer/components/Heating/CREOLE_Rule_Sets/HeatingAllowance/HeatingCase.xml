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
  <Attribute name="assets">
    <type><javaclass name="List"><ruleclass name="AssetCalculator"/></javaclass></type>
    <derivation>
      <dynamiclist>
        <list>
          <readall ruleclass="Asset" ruleset="AssetDataRuleSet">
            <match retrievedattribute="caseID"><reference attribute="integratedCaseID"/></match>
          </readall>
        </list>
        <listitemexpression>
          <create ruleclass="AssetCalculator"><current/><reference attribute="members"/></create>
        </listitemexpression>
      </dynamiclist>
    </derivation>
  </Attribute>
  <Attribute name="expenses">
    <type><javaclass name="List"><ruleclass name="ExpenseCalculator"/></javaclass></type>
    <derivation>
      <dynamiclist>
        <list>
          <readall ruleclass="Expense" ruleset="ExpenseDataRuleSet">
            <match retrievedattribute="caseID"><reference attribute="integratedCaseID"/></match>
          </readall>
        </list>
        <listitemexpression>
          <create ruleclass="ExpenseCalculator"><current/><reference attribute="members"/></create>
        </listitemexpression>
      </dynamiclist>
    </derivation>
  </Attribute>
  <Attribute name="otherBenefits">
    <type><javaclass name="List"><ruleclass name="BenefitCalculator"/></javaclass></type>
    <derivation>
      <dynamiclist>
        <list>
          <readall ruleclass="OtherBenefit" ruleset="OtherBenefitDataRuleSet">
            <match retrievedattribute="caseID"><reference attribute="integratedCaseID"/></match>
          </readall>
        </list>
        <listitemexpression>
          <create ruleclass="BenefitCalculator"><current/><reference attribute="members"/></create>
        </listitemexpression>
      </dynamiclist>
    </derivation>
  </Attribute>
  <Attribute name="arrears">
    <type><javaclass name="List"><ruleclass name="ArrearsCalculator"/></javaclass></type>
    <derivation>
      <dynamiclist>
        <list>
          <readall ruleclass="Arrears" ruleset="ArrearsDataRuleSet">
            <match retrievedattribute="caseID"><reference attribute="integratedCaseID"/></match>
          </readall>
        </list>
        <listitemexpression>
          <create ruleclass="ArrearsCalculator"><current/><reference attribute="members"/></create>
        </listitemexpression>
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
  <Attribute name="hasVulnerableMember">
    <Annotations>
      <Label name="A member is under 6, 65 or over, or disabled"/>
      <Legislation link="Heating Allowance Rules, rule 7"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <any>
          <dynamiclist>
            <list><reference attribute="members"/></list>
            <listitemexpression>
              <intervalvalue><reference attribute="isVulnerable"><current/></reference></intervalvalue>
            </listitemexpression>
          </dynamiclist>
        </any>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="childCareDeduction">
    <Annotations>
      <Label name="Child care deduction"/>
      <Legislation link="Heating Allowance Rules, rule 11"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <min>
          <fixedlist>
            <listof><javaclass name="Number"/></listof>
            <members>
              <sum>
                <dynamiclist>
                  <list><reference attribute="expenses"/></list>
                  <listitemexpression>
                    <intervalvalue><reference attribute="childCare"><current/></reference></intervalvalue>
                  </listitemexpression>
                </dynamiclist>
              </sum>
              <intervalvalue><rate table="HeatingMeans" row="ChildCareCap" column="Amount"/></intervalvalue>
            </members>
          </fixedlist>
        </min>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="medicalDeduction">
    <Annotations><Label name="Medical deduction"/><Legislation link="Heating Allowance Rules, rule 11"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <max>
          <fixedlist>
            <listof><javaclass name="Number"/></listof>
            <members>
              <Number value="0"/>
              <arithmetic operation="-">
                <sum>
                  <dynamiclist>
                    <list><reference attribute="expenses"/></list>
                    <listitemexpression>
                      <intervalvalue><reference attribute="medical"><current/></reference></intervalvalue>
                    </listitemexpression>
                  </dynamiclist>
                </sum>
                <intervalvalue><rate table="HeatingMeans" row="MedicalThreshold" column="Amount"/></intervalvalue>
              </arithmetic>
            </members>
          </fixedlist>
        </max>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="deductions">
    <Annotations><Label name="Deductions"/><Legislation link="Heating Allowance Rules, rule 11"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <sum>
          <fixedlist>
            <listof><javaclass name="Number"/></listof>
            <members>
              <intervalvalue><reference attribute="childCareDeduction"/></intervalvalue>
              <intervalvalue><reference attribute="medicalDeduction"/></intervalvalue>
              <sum>
                <dynamiclist>
                  <list><reference attribute="expenses"/></list>
                  <listitemexpression>
                    <intervalvalue><reference attribute="support"><current/></reference></intervalvalue>
                  </listitemexpression>
                </dynamiclist>
              </sum>
            </members>
          </fixedlist>
        </sum>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="monthlyIncome">
    <Annotations><Label name="Monthly income"/><Legislation link="Heating Allowance Rules, rule 3"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <max>
          <fixedlist>
            <listof><javaclass name="Number"/></listof>
            <members>
              <Number value="0"/>
              <arithmetic operation="-">
                <sum>
                  <dynamiclist>
                    <list><reference attribute="incomes"/></list>
                    <listitemexpression>
                      <intervalvalue><reference attribute="countableAmount"><current/></reference></intervalvalue>
                    </listitemexpression>
                  </dynamiclist>
                </sum>
                <intervalvalue><reference attribute="deductions"/></intervalvalue>
              </arithmetic>
            </members>
          </fixedlist>
        </max>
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
  <Attribute name="countableAssets">
    <Annotations><Label name="Assets that count"/><Legislation link="Heating Allowance Rules, rule 10"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <sum>
          <dynamiclist>
            <list><reference attribute="assets"/></list>
            <listitemexpression>
              <intervalvalue><reference attribute="countableValue"><current/></reference></intervalvalue>
            </listitemexpression>
          </dynamiclist>
        </sum>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="assetLimit">
    <Annotations><Label name="Asset limit"/><Legislation link="Heating Allowance Rules, rule 10"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <choose>
          <type><javaclass name="Number"/></type>
          <when>
            <condition><intervalvalue><reference attribute="hasVulnerableMember"/></intervalvalue></condition>
            <value>
              <intervalvalue><rate table="HeatingMeans" row="VulnerableAssetLimit" column="Amount"/></intervalvalue>
            </value>
          </when>
          <otherwise>
            <value><intervalvalue><rate table="HeatingMeans" row="AssetLimit" column="Amount"/></intervalvalue></value>
          </otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="isWithinAssetLimit">
    <Annotations>
      <Label name="Assets are within the limit"/>
      <Legislation link="Heating Allowance Rules, rule 10"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <compare comparison="&lt;=">
          <intervalvalue><reference attribute="countableAssets"/></intervalvalue>
          <intervalvalue><reference attribute="assetLimit"/></intervalvalue>
        </compare>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="isPassported">
    <Annotations>
      <Label name="Receives social assistance"/>
      <Legislation link="Heating Allowance Rules, rule 12"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <any>
          <dynamiclist>
            <list><reference attribute="otherBenefits"/></list>
            <listitemexpression>
              <intervalvalue><reference attribute="isPassport"><current/></reference></intervalvalue>
            </listitemexpression>
          </dynamiclist>
        </any>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="passesMeansTest">
    <Annotations>
      <Label name="Passes the means test"/>
      <Legislation link="Heating Allowance Rules, rule 12"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <any>
          <fixedlist>
            <listof><javaclass name="Boolean"/></listof>
            <members>
              <all>
                <fixedlist>
                  <listof><javaclass name="Boolean"/></listof>
                  <members>
                    <intervalvalue><reference attribute="isWithinLimit"/></intervalvalue>
                    <intervalvalue><reference attribute="isWithinAssetLimit"/></intervalvalue>
                  </members>
                </fixedlist>
              </all>
              <intervalvalue><reference attribute="isPassported"/></intervalvalue>
            </members>
          </fixedlist>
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
              <intervalvalue><reference attribute="passesMeansTest"/></intervalvalue>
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
            <condition><intervalvalue><reference attribute="hasVulnerableMember"/></intervalvalue></condition>
            <value><intervalvalue><rate table="HeatingAward" row="Supplement" column="Monthly"/></intervalvalue></value>
          </when>
          <otherwise><value><Number value="0"/></value></otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="fuelSubsidy">
    <Annotations>
      <Label name="Fuel subsidy from others"/>
      <Legislation link="Heating Allowance Rules, rule 12"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <sum>
          <dynamiclist>
            <list><reference attribute="otherBenefits"/></list>
            <listitemexpression>
              <intervalvalue><reference attribute="subsidy"><current/></reference></intervalvalue>
            </listitemexpression>
          </dynamiclist>
        </sum>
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
              <max>
                <fixedlist>
                  <listof><javaclass name="Number"/></listof>
                  <members>
                    <Number value="0"/>
                    <arithmetic operation="-">
                      <arithmetic operation="+">
                        <arithmetic operation="*" decimalPlaces="0" rounding="down">
                          <intervalvalue><reference attribute="allowedCost"/></intervalvalue>
                          <intervalvalue><reference attribute="share"/></intervalvalue>
                        </arithmetic>
                        <intervalvalue><reference attribute="supplement"/></intervalvalue>
                      </arithmetic>
                      <intervalvalue><reference attribute="fuelSubsidy"/></intervalvalue>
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
  <Attribute name="urgentArrears">
    <Annotations>
      <Label name="Arrears that threaten the supply"/>
      <Legislation link="Heating Allowance Rules, rule 13"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <sum>
          <dynamiclist>
            <list><reference attribute="arrears"/></list>
            <listitemexpression>
              <intervalvalue><reference attribute="urgentAmount"><current/></reference></intervalvalue>
            </listitemexpression>
          </dynamiclist>
        </sum>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="isInCrisis">
    <Annotations>
      <Label name="Entitled to a crisis grant"/>
      <Legislation link="Heating Allowance Rules, rule 13"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <all>
          <fixedlist>
            <listof><javaclass name="Boolean"/></listof>
            <members>
              <intervalvalue><reference attribute="isEligibleTimeline"/></intervalvalue>
              <compare comparison="&gt;">
                <intervalvalue><reference attribute="urgentArrears"/></intervalvalue>
                <Number value="0"/>
              </compare>
            </members>
          </fixedlist>
        </all>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="crisisCap">
    <Annotations>
      <Label name="Most that a crisis grant pays"/>
      <Legislation link="Heating Allowance Rules, rule 13"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <choose>
          <type><javaclass name="Number"/></type>
          <when>
            <condition><intervalvalue><reference attribute="hasVulnerableMember"/></intervalvalue></condition>
            <value>
              <intervalvalue><rate table="HeatingMeans" row="VulnerableCrisisCap" column="Amount"/></intervalvalue>
            </value>
          </when>
          <otherwise>
            <value><intervalvalue><rate table="HeatingMeans" row="CrisisCap" column="Amount"/></intervalvalue></value>
          </otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="crisisGrant">
    <Annotations><Label name="Crisis grant"/><Legislation link="Heating Allowance Rules, rule 13"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <choose>
          <type><javaclass name="Number"/></type>
          <when>
            <condition><intervalvalue><reference attribute="isInCrisis"/></intervalvalue></condition>
            <value>
              <min>
                <fixedlist>
                  <listof><javaclass name="Number"/></listof>
                  <members>
                    <intervalvalue><reference attribute="urgentArrears"/></intervalvalue>
                    <intervalvalue><reference attribute="crisisCap"/></intervalvalue>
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
  <Attribute name="objectiveTimelines">
    <type>
      <javaclass name="List">
        <ruleclass name="AbstractObjectiveTimeline" ruleset="ProductEligibilityEntitlementRuleSet"/>
      </javaclass>
    </type>
    <derivation>
      <fixedlist>
        <listof><ruleclass name="AbstractObjectiveTimeline" ruleset="ProductEligibilityEntitlementRuleSet"/></listof>
        <members>
          <create ruleclass="AllowanceObjective"><this/></create>
          <create ruleclass="CrisisObjective"><this/></create>
        </members>
      </fixedlist>
    </derivation>
  </Attribute>
</Class>
