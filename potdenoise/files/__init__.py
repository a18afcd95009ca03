"""Images with their metadata, in and out of files."""
