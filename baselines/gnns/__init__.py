"""The standard graph networks, built from PyG's own layers."""
