<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="AssetSummaryRuleSet">
  <Class name="SummaryInformation" extends="DefaultEvidenceSummary" extendsRuleSet="EvidenceSummaryRuleSet">
    <Attribute name="evidence">
      <type><ruleclass name="Asset" ruleset="AssetRuleSet"/></type>
      <derivation><specified/></derivation>
    </Attribute>
    <Attribute name="summary">
      <type><javaclass name="curam.creole.value.Message"/></type>
      <derivation>
        <ResourceMessage key="summary" resourceBundle="org.example.heating.Evidence">
          <reference attribute="concernRoleName">
            <reference attribute="participantRole">
              <reference attribute="related_owner"><reference attribute="evidence"/></reference>
            </reference>
          </reference>
          <reference attribute="startDate"><reference attribute="evidence"/></reference>
        </ResourceMessage>
      </derivation>
    </Attribute>
  </Class>
</RuleSet>
