# @package _global_
# The test year moved through the simulator's last three. For other data, add task.test_date=DATE,DATE.
variants:
  - model=lightgbm task.test_date=2018-01-01,2019-01-01,2020-01-01 seed=0,1
  - model=lightgbm_strong,contagion task.test_date=2018-01-01,2019-01-01,2020-01-01 seed=0,1,2,3,4
