<?xml version="1.0" encoding="UTF-8"?>
<ruleSet name="shop" version="1.0.0" title="Shop orders" clock="server">
  <description>An invented shop's terms for cancelling, returning and exchanging.</description>

  <!-- From the host. -->
  <condition name="customer" type="STRING" from="subject_id"/>

  <!-- From the model. -->
  <condition name="order_id" type="STRING" pattern="W[0-9]+" example="W1" description="The order's id"/>
  <condition name="reason" type="ENUM" description="Why the order is cancelled">
    <enumValues><value>no longer needed</value><value>ordered by mistake</value></enumValues>
  </condition>
  <condition name="item_ids" type="LIST" minimum="1" maximum="20" description="The items to send back">
    <item type="STRING"/>
  </condition>
  <condition name="new_item_ids" type="LIST" minimum="1" maximum="20" description="The items wanted in their place">
    <item type="STRING"/>
  </condition>

  <!-- From the order book. -->
  <condition name="owner" type="STRING"><source name="orders"><param name="order_id">order_id</param></source></condition>
  <condition name="status" type="STRING"><source name="orders"><param name="order_id">order_id</param></source></condition>
  <condition name="version" type="INTEGER"><source name="orders"><param name="order_id">order_id</param></source></condition>
  <condition name="lines" type="LIST">
    <item type="RECORD"><field name="id" type="STRING"/><field name="product" type="STRING"/><field name="price" type="AMOUNT"/></item>
    <source name="orders"><param name="order_id">order_id</param></source>
  </condition>
  <condition name="on_sale" type="LIST">
    <item type="RECORD"><field name="id" type="STRING"/><field name="product" type="STRING"/><field name="price" type="AMOUNT"/></item>
    <source name="catalogue"><param name="ids">new_item_ids</param></source>
  </condition>

  <!-- No rule reads the version. Each event fetches it, so that the tool gets it. -->
  <event name="Cancel" entry="true" description="Cancel an order."><conditionRef id="version"/></event>
  <event name="Return" entry="true" description="Return items for a refund."><conditionRef id="version"/></event>
  <event name="Exchange" entry="true" description="Exchange items."><conditionRef id="version"/></event>

  <rule id="OWNER" access="true" priority="1" appliesToEvent="Cancel Return Exchange" citation="Terms 1"
        name="The order is the customer's own">
    <action>owner == customer</action>
  </rule>

  <rule id="PENDING" priority="10" appliesToEvent="Cancel" citation="Terms 2"
        name="The order has not been shipped, and the customer gives a reason">
    <action>status == "pending" and reason in ["no longer needed", "ordered by mistake"]</action>
  </rule>

  <rule id="DELIVERED" priority="10" appliesToEvent="Return Exchange" citation="Terms 3"
        name="The order was delivered, and nothing of it has been sent back">
    <action>status == "delivered"</action>
  </rule>

  <rule id="ITEMS" priority="20" appliesToEvent="Return Exchange" citation="Terms 3"
        name="Each item is in the order, and is named once">
    <action>
      found = count(l for l in lines if l.id in item_ids)
      eligible = found == count(item_ids)
    </action>
  </rule>

  <rule id="LIKE-FOR-LIKE" priority="30" appliesToEvent="Exchange" citation="Terms 4"
        name="Each new item is on sale, and takes the place of one of the same product and price">
    <action>
      wanted = count(new_item_ids)
      available = count(on_sale)
      unlike = count(n for n in on_sale
        if count(m for m in on_sale if m.product == n.product and m.price == n.price)
          != count(l for l in lines if l.id in item_ids and l.product == n.product and l.price == n.price))
      eligible = wanted == count(item_ids) and available == wanted and unlike == 0
    </action>
  </rule>

  <rule id="WHOLE-REFUND" priority="40" appliesToEvent="Cancel" citation="Terms 5" name="The whole order is refunded">
    <action>total = sum(l.price for l in lines)</action>
  </rule>

  <rule id="REFUND" priority="40" appliesToEvent="Return" citation="Terms 5" name="The price of the items is refunded">
    <action>refund = sum(l.price for l in lines if l.id in item_ids)</action>
  </rule>

  <output name="total"/>
  <output name="refund"/>
</ruleSet>
