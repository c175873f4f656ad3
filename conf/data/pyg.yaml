# A PyG data set of one graph with two classes of node.
name: pyg
_target_: gnn_tax.sources.pyg_dataset.PyGDataset
dataset: ??? # a class of torch_geometric.datasets, or a dotted path
path: null # its root; files that are not there are fetched
args: {} # its other arguments, as in +data.args.name=questions
split: 0 # which of its official splits
ignore_time: false # accept a graph that has times, which are not read
