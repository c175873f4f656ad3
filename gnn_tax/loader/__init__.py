"""PyG batches from one temporal graph, each sample's neighbourhood as it was known before that sample's date."""
