"""The recommenders and experiments of "Graph Learning Metallic Glass Discovery from Wikipedia"."""
