defaults:
  - _self_
  - task: default
  - data: simulated
  - protocol: temporal
  - features: f1_f2_f3

what: ??? # features, tables, graph or neo4j
out: ??? # a new file for features and graph; a new or empty folder for tables and neo4j
as_of: null # for graph and neo4j: only what was known before this date; null is task.as_of, or else everything
format: parquet # for tables: parquet or csv
