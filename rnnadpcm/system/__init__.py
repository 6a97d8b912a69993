"""What any program needs of the system: inputs, outputs that appear whole or not at all, and threads."""
