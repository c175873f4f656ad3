defaults: [gnn, _self_]
name: gatv2
layer: GATv2Conv
layer_args:
  heads: 4
