defaults:
  - _self_
  - data: null

run: ??? # the folder of a finished run
as_of: null # the date to predict for; may be left out only if the run's labels were undated
out: ??? # a .csv, .xlsx or .parquet file
top: null # keep only this many of the riskiest
overwrite: false
in_sample: false # allow a date before the validation date, whose outcomes the model has seen
device: auto # auto, cpu, cuda or cuda:N
task:
  observed_until: null # vouches that no target event is missing up to this day, however few there are
data:
  path: null # other data, read as the run's own was; null is the run's own
  layout: null # this and the rest are as for data=tables; null is the run's own
  encoding: null
  separator: null
  sheet: null
  decimal: null
  date_order: null
  date_format: null
  country_code: null
  max_unknown: null
