<?xml version="1.0" encoding="UTF-8"?>
<RuleSet name="HeatingAllowanceRuleSet">
  <Include><RelativePath value="HeatingAllowance\MemberCalculator.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\IncomeCalculator.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\BillCalculator.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\HeatingCase.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\AllowanceObjective.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\MonthlyTag.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\AssetCalculator.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\ExpenseCalculator.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\BenefitCalculator.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\ArrearsCalculator.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\CrisisObjective.xml"/></Include>
  <Include><RelativePath value="HeatingAllowance\CrisisTag.xml"/></Include>
</RuleSet>
