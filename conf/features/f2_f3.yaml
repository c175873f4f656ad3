defaults: [f1_f2_f3, _self_]
name: f2_f3
f1: false
