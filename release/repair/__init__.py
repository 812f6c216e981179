"""Strip binaries, bundle their libraries and set RUNPATHs."""
