"""The encoder's choices. Any of them may change without breaking a stored stream."""
