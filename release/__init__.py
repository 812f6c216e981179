"""Build, check and publish wheels. Start at `pipeline.py`; each folder is one of its stages."""
