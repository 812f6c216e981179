"""What editors and static analysers need."""
