"""Many files: walking trees, naming outputs, resuming, and spreading the work over cores or a cluster."""
