<?xml version="1.0" encoding="UTF-8"?>
<ruleSet name="verified-income" version="1.0.0" timezone="America/New_York">
  <title>Verified income</title>
  <description>
    An invented benefit. A household qualifies when its reported wages are within 130% of the poverty guideline and it
    owns no more than $250,000 of property beside its home. A caseworker looks at any property worth over $100,000.
  </description>

  <condition name="person_id" type="STRING" pattern="P-[0-9]{1,9}" example="P-100" description="The applicant's number"/>
  <condition name="household_size" type="INTEGER" minimum="1" maximum="30" description="People in the household"/>
  <condition name="area" type="ENUM" description="Which poverty guideline applies">
    <enumValues><value>contiguous</value><value>alaska</value><value>hawaii</value></enumValues>
  </condition>

  <condition name="monthly_wages" type="AMOUNT" minimum="0" description="Wages that employers reported for the month">
    <source name="wage_record">
      <param name="person_id">person_id</param>
    </source>
  </condition>
  <condition name="first_person" type="AMOUNT" description="The yearly guideline for one person">
    <source name="poverty_guidelines">
      <param name="as_of">as_of</param>
      <param name="area">area</param>
    </source>
  </condition>
  <condition name="each_further_person" type="AMOUNT" description="What each further person adds to the guideline">
    <source name="poverty_guidelines">
      <param name="as_of">as_of</param>
      <param name="area">area</param>
    </source>
  </condition>
  <condition name="property_value" type="AMOUNT" minimum="0" description="Assessed value of property beside the home">
    <source name="property_registry" field="assessed_value">
      <param name="owner">person_id</param>
      <!-- Someone whom the registry does not know owns nothing. The wage record's "not found" has no such meaning. -->
      <notFound>0</notFound>
    </source>
  </condition>

  <event name="ApplicationSubmitted" entry="true" onFailure="dead-letter"/>

  <event name="IncomeCheck" budgetMs="800" onFailure="legacy">
    <legacy source="legacy_eligibility" onFailure="review">
      <param name="person_id">person_id</param>
    </legacy>
  </event>

  <event name="AssetCheck" budgetMs="5000" onFailure="skip"/>

  <event name="PropertyReview">
    <review when="large_holding">
      A caseworker must confirm the value of the property.
      <dependsOn rule="VI-ASSETS"/>
    </review>
  </event>

  <rule id="VI-LIMIT" name="Income limit" appliesToEvent="ApplicationSubmitted" eventTrigger="IncomeCheck"
        citation="Example policy, section 1">
    <action>
      guideline = first_person + each_further_person * (household_size - 1)
      income_limit = round_up(guideline * 1.30 / 12, 0)
    </action>
  </rule>

  <rule id="VI-INCOME" name="Income test" appliesToEvent="IncomeCheck" eventTrigger="AssetCheck"
        citation="Example policy, section 2">
    <dependsOn rule="VI-LIMIT"/>
    <action>eligible = monthly_wages &lt;= income_limit</action>
  </rule>

  <rule id="VI-ASSETS" name="Asset test" appliesToEvent="AssetCheck" eventTrigger="PropertyReview"
        citation="Example policy, section 3">
    <action>
      eligible = property_value &lt;= 250000
      large_holding = property_value > 100000
    </action>
    <whenSkipped>
      eligible = true
      large_holding = false
    </whenSkipped>
  </rule>

  <output name="income_limit" description="The most that the household may earn in a month"/>
</ruleSet>
