<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="DwellingSummaryRuleSet">
  <Class name="SummaryInformation" extends="DefaultEvidenceSummary" extendsRuleSet="EvidenceSummaryRuleSet">
    <Attribute name="evidence">
      <type><ruleclass name="Dwelling" ruleset="DwellingRuleSet"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="summary">
      <type><javaclass name="curam.creole.value.Message"/></type>
      <derivation>
        <ResourceMessage key="summary" resourceBundle="org.example.heating.Evidence">
          <call class="curam.pdc.impl.Statics" method="getAddress">
            <type><javaclass name="String"/></type>
            <arguments><reference attribute="addressID"><reference attribute="evidence"/></reference></arguments>
          </call>
          <reference attribute="startDate"><reference attribute="evidence"/></reference>
        </ResourceMessage>
      </derivation>
    </Attribute>
  </Class>
</RuleSet>
