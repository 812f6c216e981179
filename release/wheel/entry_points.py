"""Read the scripts in `entry_points.txt`."""

import configparser

from wheelyard.core.errors import CheckError


def scripts(content: bytes, *, allow_repeats: bool = True) -> list[tuple[str, str]]:
    """Each script's name and value. `installer` would hide a bad value, and expand a `%`."""
    parser = configparser.ConfigParser(delimiters="=", interpolation=None, strict=not allow_repeats)
    parser.optionxform = str  # type: ignore[assignment,method-assign]  # Names keep their case.
    try:
        parser.read_string(content.decode())
    except (configparser.Error, UnicodeDecodeError) as error:
        raise CheckError(f"cannot be parsed ({' '.join(str(error).split())})") from error
    groups = filter(parser.has_section, ("console_scripts", "gui_scripts"))
    return [script for group in groups for script in parser.items(group)]
