"""The gate, which every release passes before anything is sent."""
