# An invented province.
name: simulated
_target_: gnn_tax.sources.simulator.Simulated
enterprises: 100000
seed: 0 # of the province; the model has its own
contagion: 1.0 # how far a default harms the enterprises tied to the defaulter; 0 to 5
shared_causes: 1.0 # how far tied enterprises have hidden causes in common; 0 to 5
