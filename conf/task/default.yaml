target: tax_arrears # the kind of event to predict
horizon: null # the label's window, such as 1y, 3m or 30d; null is 1y for labels from events
min_age: 1y # younger enterprises are not samples
observed_until: null # the last day fully recorded; null is the end of the last target event's month
test_date: null # an earlier test window, for backtests
as_of: null # the date of undated labels
macro_lag: 1 # years that a year's indicators take to appear, unless macro has a published date; 0 under protocol=paper
split_seed: 0 # of a random split
sparse_windows: refuse # or drop, or keep, the windows in which target events seem to be missing
