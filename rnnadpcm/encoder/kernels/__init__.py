"""The encoder's compiled loops, and the memory that they share with Python."""
