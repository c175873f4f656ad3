defaults: [gnn, _self_]
name: gatv2
layer: GATv2Conv
layer_args:
  heads: 4
search:
  layer_args.heads: {choices: [2, 4, 8]}
