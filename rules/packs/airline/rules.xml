<?xml version="1.0" encoding="UTF-8"?>
<ruleSet name="airline" version="1.1.0" title="Airline cancellation" timezone="America/New_York" clock="server">
  <description>
    Decides whether a reservation may be cancelled. It may not once any segment has been flown. Otherwise it may if it
    was booked in the last 24 hours, if the airline cancelled one of its flights, if it is in business class, or if it is
    in economy or basic economy with travel insurance. The facts come from the reservation's record and the time from
    the server, whatever the request says. A customer may cancel only a reservation of their own.
  </description>

  <condition id="C-301" name="reservation_id" type="STRING" maximum="64" example="RES-BUSINESS">
    <description>The id of the reservation to cancel</description>
  </condition>
  <condition id="C-302" name="cabin" type="ENUM" ignoreCase="true">
    <description>The cabin that was booked</description>
    <enumValues>
      <value>basic_economy</value>
      <value>economy</value>
      <value>business</value>
    </enumValues>
    <source name="reservations"><param name="reservation_id">reservation_id</param></source>
  </condition>
  <condition id="C-303" name="insurance" type="BOOLEAN">
    <description>Whether travel insurance was bought with the booking</description>
    <source name="reservations"><param name="reservation_id">reservation_id</param></source>
  </condition>
  <condition id="C-304" name="booked_at" type="DATETIME">
    <description>When the reservation was made</description>
    <source name="reservations"><param name="reservation_id">reservation_id</param></source>
  </condition>
  <condition id="C-305" name="any_segment_flown" type="BOOLEAN">
    <description>Whether any of its flights has landed or is in the air</description>
    <source name="reservations"><param name="reservation_id">reservation_id</param></source>
  </condition>
  <condition id="C-306" name="flight_cancelled_by_airline" type="BOOLEAN">
    <description>Whether the airline cancelled any of its flights</description>
    <source name="reservations"><param name="reservation_id">reservation_id</param></source>
  </condition>
  <condition id="C-307" name="customer" type="STRING" from="subject_id" optional="true">
    <description>Who is asking. A request with no subject is the airline's own, and may concern any reservation</description>
  </condition>
  <condition id="C-308" name="owner" type="STRING">
    <description>The customer whose reservation it is</description>
    <source name="reservations"><param name="reservation_id">reservation_id</param></source>
  </condition>

  <output name="allowed" outcome="true" description="The cancellation is allowed"/>

  <event name="CancellationRequested" entry="true" budgetMs="2000" onFailure="review"
         description="The reservation is fetched, and each ground for cancelling is tried."/>
  <event name="FinalEligibilityDecision" final="true" description="One ground is enough, unless the trip has begun."/>

  <rule id="AIR-OWNER" name="The reservation is the customer's own" access="true" priority="5"
        appliesToEvent="CancellationRequested">
    <citation>Cancellation policy, who may cancel</citation>
    <action>owner == customer</action>
  </rule>

  <rule id="AIR-FLOWN" name="No segment has been flown" priority="10" appliesToEvent="CancellationRequested">
    <citation>Cancellation policy, clause 1</citation>
    <action>unflown = not any_segment_flown</action>
  </rule>

  <rule id="AIR-24-HOURS" name="Booked in the last 24 hours" priority="20" appliesToEvent="CancellationRequested">
    <citation>Cancellation policy, clause 2</citation>
    <action>
      time_since_booking = seconds_between(booked_at, as_of_time)
      allows = time_since_booking &lt;= hours(24)
    </action>
  </rule>

  <rule id="AIR-AIRLINE-CANCELLED" name="The airline cancelled a flight" priority="30" appliesToEvent="CancellationRequested">
    <citation>Cancellation policy, clause 3</citation>
    <action>allows = flight_cancelled_by_airline</action>
  </rule>

  <rule id="AIR-BUSINESS" name="Business class" priority="40" appliesToEvent="CancellationRequested">
    <citation>Cancellation policy, clause 4</citation>
    <action>allows = cabin == "business"</action>
  </rule>

  <rule id="AIR-INSURANCE" name="Travel insurance" priority="50" appliesToEvent="CancellationRequested"
        eventTrigger="FinalEligibilityDecision">
    <citation>Cancellation policy, clause 5</citation>
    <action>allows = insurance</action>
  </rule>

  <rule id="AIR-DECISION" name="Cancellation" priority="10" appliesToEvent="FinalEligibilityDecision">
    <citation>Cancellation policy, clauses 1 to 5</citation>
    <dependsOn rule="AIR-FLOWN"/>
    <dependsOn rule="AIR-24-HOURS"/>
    <dependsOn rule="AIR-AIRLINE-CANCELLED"/>
    <dependsOn rule="AIR-BUSINESS"/>
    <dependsOn rule="AIR-INSURANCE"/>
    <action>
      eligible = unflown
        and (AIR-24-HOURS.allows or AIR-AIRLINE-CANCELLED.allows or AIR-BUSINESS.allows or AIR-INSURANCE.allows)
    </action>
  </rule>
</ruleSet>
