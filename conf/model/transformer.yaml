defaults: [gnn, _self_]
name: transformer
layer: TransformerConv
layer_args:
  heads: 4
  root_weight: false # the residual block has one
search:
  layer_args.heads: {choices: [2, 4, 8]}
