"""Find what a wheel's binaries are made of, and add an SBOM and the licences to the wheel."""
