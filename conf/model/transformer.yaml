defaults: [gnn, _self_]
name: transformer
layer: TransformerConv
layer_args:
  heads: 4
  root_weight: false # the residual block has one
