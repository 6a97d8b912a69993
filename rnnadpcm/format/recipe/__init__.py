"""A source file as its samples plus a recipe: literal bytes, and runs of samples in a stated packing."""
