# @package _global_
# Bankruptcy of 3,976 small Chinese enterprises.
data:
  name: smesd
  _target_: gnn_tax.sources.smesd.Smesd
  path: data/smesd # files that are not there are fetched
task:
  as_of: "2021-12-01" # nominal: lawsuits are dated back from it
