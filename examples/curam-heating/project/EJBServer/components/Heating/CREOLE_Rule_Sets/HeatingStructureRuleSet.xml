<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="HeatingStructureRuleSet">
  <Class name="HeatingProduct" extends="DefaultProduct" extendsRuleSet="DefaultProductEligibilityEntitlementRuleSet">
    <Attribute name="objectiveTypes">
      <type><javaclass name="List"><ruleclass name="AllowanceType"/></javaclass></type>
      <derivation>
        <fixedlist>
          <listof><ruleclass name="AllowanceType"/></listof>
          <members><create ruleclass="AllowanceType"/></members>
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
</RuleSet>
