# Your own folder of tables.
name: tables
_target_: gnn_tax.sources.folder.Folder
path: ???
layout: null
# The rest is needed only where a file is ambiguous, and the message then names the setting.
encoding: null
separator: null
sheet: null
decimal: null # point | comma
date_order: null # day_first | month_first
date_format: null
country_code: 86
max_unknown: 0.5
