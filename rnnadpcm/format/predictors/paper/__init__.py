"""The network of Dai (2000) at its printed size."""
