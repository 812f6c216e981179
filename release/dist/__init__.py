"""Distribution files, the wheels and sdists at which the stages meet, and their records."""
