name: f1_f2_f3
f1: true
f2: true
f3: true
own_events: true
links: null # kinds of link and relation; null is all
events: null # kinds of event; null is all
shuffle_links: false
shuffle_seed: 0
window: null # events this far back, such as 1y; null is all the past
steps: 6 # rows of history
extra: [] # graph features, F4, such as [pagerank,my_module.my_feature]
f3_ties: true # false leaves the links and relations to F4 alone
known_labels: false # undated training labels as inputs to related enterprises
brand_links: false # links between enterprises whose names share a brand
