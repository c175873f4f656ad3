"""The one training loop of every network, and what a fit is given."""
