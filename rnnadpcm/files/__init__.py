"""Jobs on one whole file or pipe."""
