"""What a stream means. A change in this folder, or in `models/`, can break stored streams."""
