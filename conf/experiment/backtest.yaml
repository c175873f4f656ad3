# @package _global_
# The test year moved through the data's last three. For others, add task.test_date=DATE,DATE.
variants:
  - model=lightgbm task.test_date=last_three seed=0,1
  - model=lightgbm_strong,contagion task.test_date=last_three seed=0,1,2,3,4
