import platform
import sys

print(f"TOOL = '3.{sys.version_info.minor} {platform.machine()}'")
