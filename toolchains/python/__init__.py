"""Virtual environments on a locked Python, and the packages in them."""
