defaults: [f1_f2_f3, _self_]
name: f1_f3
f2: false
