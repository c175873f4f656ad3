# @package _global_
# Default of 30,000 credit-card clients.
data:
  name: uci_credit
  _target_: gnn_tax.sources.uci_credit.UciCredit
  path: data/uci-credit # the original workbook, or its folder
task:
  as_of: "2005-10-01" # the history covers April to September 2005
