"""The wheel file format: zip, RECORD, metadata and install paths."""
