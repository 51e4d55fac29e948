<?xml version="1.0" encoding="UTF-8"?>
<Class name="MemberCalculator">
  <Initialization>
    <Attribute name="member">
      <type><ruleclass name="HouseholdMember" ruleset="HouseholdMemberDataRuleSet"/></type>
    </Attribute>
  </Initialization>
  <Attribute name="person">
    <type><ruleclass name="Person" ruleset="ParticipantEntitiesRuleSet"/></type>
    <derivation>
      <singleitem onEmpty="error" onMultiple="error">
        <readall ruleclass="Person" ruleset="ParticipantEntitiesRuleSet">
          <match retrievedattribute="concernRoleID">
            <reference attribute="participantRoleID">
              <reference attribute="related_member"><reference attribute="member"/></reference>
            </reference>
          </match>
        </readall>
      </singleitem>
    </derivation>
  </Attribute>
  <Attribute name="age">
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <call class="org.example.util.DateUtil" method="ageTimeline">
        <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
        <arguments><reference attribute="dateOfBirth"><reference attribute="person"/></reference></arguments>
      </call>
    </derivation>
  </Attribute>
  <Attribute name="absences">
    <type><javaclass name="List"><ruleclass name="Absence" ruleset="AbsenceDataRuleSet"/></javaclass></type>
    <derivation>
      <filter>
        <list>
          <readall ruleclass="Absence" ruleset="AbsenceDataRuleSet">
            <match retrievedattribute="caseID">
              <reference attribute="caseID"><reference attribute="member"/></reference>
            </match>
          </readall>
        </list>
        <listitemexpression>
          <equals>
            <reference attribute="absentee"><current/></reference>
            <reference attribute="member"><reference attribute="member"/></reference>
          </equals>
        </listitemexpression>
      </filter>
    </derivation>
  </Attribute>
  <Attribute name="isAway">
    <Annotations>
      <Label name="Away, other than in hospital or to study"/>
      <Legislation link="Heating Allowance Rules, rule 9"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <any>
          <dynamiclist>
            <list><reference attribute="absences"/></list>
            <listitemexpression>
              <all>
                <fixedlist>
                  <listof><javaclass name="Boolean"/></listof>
                  <members>
                    <intervalvalue><reference attribute="exists"><current/></reference></intervalvalue>
                    <not>
                      <any>
                        <fixedlist>
                          <listof><javaclass name="Boolean"/></listof>
                          <members>
                            <equals>
                              <reference attribute="reason"><current/></reference>
                              <Code table="AbsenceReason"><String value="AR1"/></Code>
                            </equals>
                            <equals>
                              <reference attribute="reason"><current/></reference>
                              <Code table="AbsenceReason"><String value="AR2"/></Code>
                            </equals>
                          </members>
                        </fixedlist>
                      </any>
                    </not>
                  </members>
                </fixedlist>
              </all>
            </listitemexpression>
          </dynamiclist>
        </any>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="isInHousehold">
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <all>
          <fixedlist>
            <listof><javaclass name="Boolean"/></listof>
            <members>
              <intervalvalue><reference attribute="exists"><reference attribute="member"/></reference></intervalvalue>
              <not><intervalvalue><reference attribute="isAway"/></intervalvalue></not>
            </members>
          </fixedlist>
        </all>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="isAdult">
    <Annotations><Label name="Adult member"/><Legislation link="Heating Allowance Rules, rule 2"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <all>
          <fixedlist>
            <listof><javaclass name="Boolean"/></listof>
            <members>
              <intervalvalue><reference attribute="isInHousehold"/></intervalvalue>
              <compare comparison="&gt;=">
                <intervalvalue><reference attribute="age"/></intervalvalue>
                <Number value="18"/>
              </compare>
            </members>
          </fixedlist>
        </all>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="isVulnerable">
    <Annotations>
      <Label name="Under 6, 65 or over, or disabled"/>
      <Legislation link="Heating Allowance Rules, rule 7"/>
    </Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <all>
          <fixedlist>
            <listof><javaclass name="Boolean"/></listof>
            <members>
              <intervalvalue><reference attribute="isInHousehold"/></intervalvalue>
              <any>
                <fixedlist>
                  <listof><javaclass name="Boolean"/></listof>
                  <members>
                    <compare comparison="&gt;=">
                      <intervalvalue><reference attribute="age"/></intervalvalue>
                      <Number value="65"/>
                    </compare>
                    <compare comparison="&lt;">
                      <intervalvalue><reference attribute="age"/></intervalvalue>
                      <Number value="6"/>
                    </compare>
                    <intervalvalue>
                      <reference attribute="disabled"><reference attribute="member"/></reference>
                    </intervalvalue>
                  </members>
                </fixedlist>
              </any>
            </members>
          </fixedlist>
        </all>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="needsCare">
    <Annotations><Label name="Child under 13"/><Legislation link="Heating Allowance Rules, rule 11"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Boolean"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <all>
          <fixedlist>
            <listof><javaclass name="Boolean"/></listof>
            <members>
              <intervalvalue><reference attribute="isInHousehold"/></intervalvalue>
              <compare comparison="&lt;">
                <intervalvalue><reference attribute="age"/></intervalvalue>
                <Number value="13"/>
              </compare>
            </members>
          </fixedlist>
        </all>
      </timelineoperation>
    </derivation>
  </Attribute>
</Class>
