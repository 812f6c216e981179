"""The `yardrt-devices` command."""

import yardrt


def main() -> None:
    """Print the usable devices."""
    print("cpu cuda" if yardrt.cuda_available() else "cpu")
