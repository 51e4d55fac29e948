<ruleSet name="visits" version="1.0.0">
  <condition name="size" type="INTEGER" minimum="1" maximum="20"/>
  <condition name="income" type="AMOUNT"/>
  <condition name="home" type="RECORD"><field name="rent" type="AMOUNT"/></condition>
  <event name="Apply" entry="true"><review when="size > 5">A visit is needed.</review></event>
  <rule id="MEANS" appliesToEvent="Apply" citation="Act, s. 1">
    <action>
      eligible = income &lt;= 2000
      award = 100 * size
    </action>
  </rule>
  <output name="award"/>
</ruleSet>
