defaults:
  - _self_
  - task: default
  - data: simulated
  - protocol: temporal
  - features: f1_f2_f3

as_of: null # count and draw the graph as known before this date; null is task.as_of, or else everything
enterprise: null # the id or name of an enterprise whose neighbourhood to draw
top: 5 # hubs of each kind, cases of each finding, and enterprises of each tie to show
out: inspection # the folder for findings.csv and the drawing, if there is either
