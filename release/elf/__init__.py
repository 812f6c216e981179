"""Read ELF files, compare symbol versions and follow the dynamic loader."""
