<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="HeatingAllowanceRuleSet">
  <Include><RelativePath value="HeatingAllowance\MemberCalculator.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\IncomeCalculator.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\BillCalculator.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\HeatingCase.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\AllowanceObjective.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\MonthlyTag.xml"/></Include>
</RuleSet>
