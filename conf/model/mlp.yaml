defaults: [contagion, _self_]
name: mlp
_target_: gnn_tax.baselines.mlp.MLP
