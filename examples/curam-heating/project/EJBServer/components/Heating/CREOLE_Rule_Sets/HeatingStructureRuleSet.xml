<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="HeatingStructureRuleSet">
  <Class name="HeatingProduct" extends="DefaultProduct" extendsRuleSet="DefaultProductEligibilityEntitlementRuleSet">
    <Attribute name="objectiveTypes">
      <type>
        <javaclass name="List">
          <ruleclass name="AbstractObjectiveType" ruleset="ProductEligibilityEntitlementRuleSet"/>
        </javaclass>
      </type>
      <derivation>
        <fixedlist>
          <listof><ruleclass name="AbstractObjectiveType" ruleset="ProductEligibilityEntitlementRuleSet"/></listof>
          <members><create ruleclass="AllowanceType"/><create ruleclass="CrisisType"/></members>
        </fixedlist>
      </derivation>
    </Attribute>
  </Class>
  <Class name="AllowanceType" extends="DefaultObjectiveType" extendsRuleSet="DefaultProductEligibilityEntitlementRuleSet">
    <Attribute name="objectiveTypeID">
      <type><javaclass name="String"/></type>
      <derivation><String value="1"/></derivation>
    </Attribute>
    <Attribute name="isDeductionAllowable">
      <type><javaclass name="Boolean"/></type>
      <derivation><false/></derivation>
    </Attribute>
    <Attribute name="tagTypes">
      <type><javaclass name="List"><ruleclass name="MonthlyTagType"/></javaclass></type>
      <derivation>
        <fixedlist>
          <listof><ruleclass name="MonthlyTagType"/></listof>
          <members><create ruleclass="MonthlyTagType"/></members>
        </fixedlist>
      </derivation>
    </Attribute>
  </Class>
  <Class name="MonthlyTagType" extends="DefaultTagType" extendsRuleSet="DefaultProductEligibilityEntitlementRuleSet">
    <Attribute name="tagTypeID">
      <type><javaclass name="Number"/></type>
      <derivation><Number value="1"/></derivation>
    </Attribute>
    <Attribute name="pattern">
      <type><javaclass name="curam.util.type.FrequencyPattern"/></type>
      <derivation><FrequencyPattern value="100100001"/></derivation>
    </Attribute>
  </Class>
  <Class name="CrisisType" extends="DefaultObjectiveType" extendsRuleSet="DefaultProductEligibilityEntitlementRuleSet">
    <Attribute name="objectiveTypeID">
      <type><javaclass name="String"/></type>
      <derivation><String value="2"/></derivation>
    </Attribute>
    <Attribute name="isDeductionAllowable">
      <type><javaclass name="Boolean"/></type>
      <derivation><false/></derivation>
    </Attribute>
    <Attribute name="tagTypes">
      <type><javaclass name="List"><ruleclass name="OnceTagType"/></javaclass></type>
      <derivation>
        <fixedlist>
          <listof><ruleclass name="OnceTagType"/></listof>
          <members><create ruleclass="OnceTagType"/></members>
        </fixedlist>
      </derivation>
    </Attribute>
  </Class>
  <Class name="OnceTagType" extends="DefaultTagType" extendsRuleSet="DefaultProductEligibilityEntitlementRuleSet">
    <Attribute name="tagTypeID">
      <type><javaclass name="Number"/></type>
      <derivation><Number value="2"/></derivation>
    </Attribute>
  </Class>
</RuleSet>
