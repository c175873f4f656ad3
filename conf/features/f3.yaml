defaults: [f1_f2_f3, _self_]
name: f3
f1: false
f2: false
