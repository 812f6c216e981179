"""The wheel file format: zip, RECORD, tags and metadata."""
