import ctypes
from pathlib import Path

LIBRARIES = {path.stem: ctypes.CDLL(path) for path in Path(__file__).parent.glob("*.so")}
