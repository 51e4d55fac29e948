<?xml version="1.0" encoding="UTF-8"?>
<ruleSet name="medicaid-notices" version="1.0.0" library="true" title="Federal Medicaid notices">
  <description>
    What 42 CFR 435.917 and 431.210 require each notice to say, in notices/. A pack that imports it gives the decision,
    the reasons and the budget. No agency has reviewed the wording, and a state may prescribe forms of its own.
  </description>
</ruleSet>
