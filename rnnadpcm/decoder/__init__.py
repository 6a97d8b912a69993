"""Reading streams: whole, in excerpts, or among damage."""
