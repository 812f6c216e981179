"""What each CUDA version supports, and its toolkit's layout."""
