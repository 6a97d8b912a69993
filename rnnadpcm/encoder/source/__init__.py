"""Taking a source file apart, so that its bytes can be given back."""
