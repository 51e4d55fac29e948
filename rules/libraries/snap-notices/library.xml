<?xml version="1.0" encoding="UTF-8"?>
<ruleSet name="snap-notices" version="1.0.0" library="true" title="Federal SNAP notices">
  <description>
    What 7 CFR 273 requires each notice to say, in notices/. A pack that imports it says where its budget's figures are.
    No agency has reviewed the wording, and a state may prescribe forms of its own.
  </description>
</ruleSet>
