# Zheng and Li's samples, split at random. It flatters every model.
name: paper
