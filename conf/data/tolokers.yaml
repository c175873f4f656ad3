# 11,758 crowd workers, of whom 22% were banned. Likhobaba, Pavlichenko and Ustalov, CC BY 4.0; splits by Platonov et al.
name: tolokers
_target_: gnn_tax.sources.pyg_dataset.PyGDataset
dataset: HeterophilousGraphDataset
path: data # tolokers/raw/tolokers.npz is fetched if it is not there
args: {name: tolokers}
split: 0 # 0 to 9
