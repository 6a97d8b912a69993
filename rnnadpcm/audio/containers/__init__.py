"""Files of uncompressed samples, whose headers we read and write ourselves, so that they stream."""
