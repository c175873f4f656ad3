# Your own folder of tables; see docs/tables.md and docs/inputs.md.
name: tables
_target_: gnn_tax.sources.folder.Folder
path: ???
layout: null
