<?xml version="1.0" encoding="UTF-8"?>
<ruleSet name="medicaid-ny" version="1.0.0" title="New York MAGI Medicaid" timezone="America/New_York">
  <description>
    Decides whether a person in New York is within the income limit of a MAGI Medicaid category: infant (223% of the
    poverty guideline), child (154%), pregnant (223%), parent (138%), young adult living with a parent (155%) or adult
    under 65 (138%). There is no asset test. Someone in none of these may still be covered on other grounds, such as age
    or disability.
  </description>

  <condition id="C-201" name="age" type="INTEGER" minimum="0" maximum="130" example="34">
    <description>The person's age in completed years</description>
  </condition>
  <condition id="C-202" name="pregnant" type="BOOLEAN">
    <description>Whether the person is pregnant now</description>
  </condition>
  <condition id="C-203" name="parent" type="BOOLEAN">
    <description>Whether the person is a parent or caretaker relative who lives with a dependent child under 18</description>
  </condition>
  <condition id="C-204" name="lives_with_parent" type="BOOLEAN">
    <description>Whether the person lives with their own parent</description>
  </condition>
  <condition id="C-205" name="household_size" type="INTEGER" minimum="1" maximum="99" example="2">
    <description>The number of people in the person's MAGI household, counting expected children</description>
  </condition>
  <condition id="C-206" name="monthly_magi" type="AMOUNT" minimum="0" example="2100.00">
    <description>The household's monthly MAGI-based income, before the five-point disregard</description>
  </condition>

  <output name="eligible" outcome="true" description="Eligible"/>
  <output name="category" required="true" description="Category"/>
</ruleSet>
