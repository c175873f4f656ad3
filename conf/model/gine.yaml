defaults: [gnn, _self_]
name: gine
layer: GINEConv
