"""Other people's audio formats, read and written."""
