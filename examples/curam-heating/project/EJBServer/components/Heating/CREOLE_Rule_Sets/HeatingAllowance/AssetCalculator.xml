<?xml version="1.0" encoding="UTF-8"?>
<Class name="AssetCalculator">
  <Initialization>
    <Attribute name="asset"><type><ruleclass name="Asset" ruleset="AssetDataRuleSet"/></type></Attribute>
    <Attribute name="members">
      <type><javaclass name="List"><ruleclass name="MemberCalculator"/></javaclass></type>
    </Attribute>
  </Initialization>
  <Attribute name="isOfMember">
    <Annotations><Label name="Owned by a member"/><Legislation link="Heating Allowance Rules, rule 10"/></Annotations>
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
                      <reference attribute="owner"><reference attribute="asset"/></reference>
                    </equals>
                    <intervalvalue><reference attribute="isInHousehold"><current/></reference></intervalvalue>
                  </members>
                </fixedlist>
              </all>
            </listitemexpression>
          </dynamiclist>
        </any>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="isExempt">
    <type><javaclass name="Boolean"/></type>
    <derivation>
      <any>
        <fixedlist>
          <listof><javaclass name="Boolean"/></listof>
          <members>
            <equals>
              <reference attribute="assetType"><reference attribute="asset"/></reference>
              <Code table="AssetType"><String value="AT3"/></Code>
            </equals>
            <equals>
              <reference attribute="assetType"><reference attribute="asset"/></reference>
              <Code table="AssetType"><String value="AT4"/></Code>
            </equals>
          </members>
        </fixedlist>
      </any>
    </derivation>
  </Attribute>
  <Attribute name="equity">
    <Annotations><Label name="Value less debt"/><Legislation link="Heating Allowance Rules, rule 10"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <max>
          <fixedlist>
            <listof><javaclass name="Number"/></listof>
            <members>
              <Number value="0"/>
              <arithmetic operation="-">
                <intervalvalue>
                  <reference attribute="marketValue"><reference attribute="asset"/></reference>
                </intervalvalue>
                <intervalvalue><reference attribute="debt"><reference attribute="asset"/></reference></intervalvalue>
              </arithmetic>
            </members>
          </fixedlist>
        </max>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="ownShare">
    <Annotations><Label name="The member's share"/><Legislation link="Heating Allowance Rules, rule 10"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <arithmetic operation="/" decimalPlaces="2" rounding="down">
          <arithmetic operation="*">
            <intervalvalue><reference attribute="equity"/></intervalvalue>
            <reference attribute="percentOwned"><reference attribute="asset"/></reference>
          </arithmetic>
          <Number value="100"/>
        </arithmetic>
      </timelineoperation>
    </derivation>
  </Attribute>
  <Attribute name="countableValue">
    <Annotations><Label name="Value that counts"/><Legislation link="Heating Allowance Rules, rule 10"/></Annotations>
    <type><javaclass name="curam.creole.value.Timeline"><javaclass name="Number"/></javaclass></type>
    <derivation>
      <timelineoperation>
        <choose>
          <type><javaclass name="Number"/></type>
          <when>
            <condition>
              <any>
                <fixedlist>
                  <listof><javaclass name="Boolean"/></listof>
                  <members>
                    <reference attribute="isExempt"/>
                    <not><intervalvalue><reference attribute="isOfMember"/></intervalvalue></not>
                  </members>
                </fixedlist>
              </any>
            </condition>
            <value><Number value="0"/></value>
          </when>
          <when>
            <condition>
              <equals>
                <reference attribute="assetType"><reference attribute="asset"/></reference>
                <Code table="AssetType"><String value="AT2"/></Code>
              </equals>
            </condition>
            <value>
              <max>
                <fixedlist>
                  <listof><javaclass name="Number"/></listof>
                  <members>
                    <Number value="0"/>
                    <arithmetic operation="-">
                      <intervalvalue><reference attribute="ownShare"/></intervalvalue>
                      <intervalvalue><rate table="HeatingMeans" row="VehicleAllowance" column="Amount"/></intervalvalue>
                    </arithmetic>
                  </members>
                </fixedlist>
              </max>
            </value>
          </when>
          <otherwise><value><intervalvalue><reference attribute="ownShare"/></intervalvalue></value></otherwise>
        </choose>
      </timelineoperation>
    </derivation>
  </Attribute>
</Class>
