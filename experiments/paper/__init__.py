"""The experiment of Dai (2000), and a test of each of its claims. See docs/paper.md."""
