"""A prediction task: the inputs that a model may read, and the samples of each split."""
