defaults:
  - _self_
  - data: null

run: ??? # the folder of a finished run
enterprise: null # an id or a name; null gives only the weight of shared contacts
as_of: null # null is the run's last test date
out: null # a folder for the figures and tables; null is RUN/explain
top: 8 # lines shown in each list
candidates: 20 # most ties, and most related enterprises, tested
background: 32 # enterprises that the columns are compared with
contact_weight: true # also measure how a contact's weight changes with its number of holders
seed: 0
device: cpu # auto, cpu, cuda or cuda:N; the graphs scored are small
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
