import sys
import zipfile
from pathlib import Path

path, name, version, *members = sys.argv[1:]
with zipfile.ZipFile(path, "w") as wheel:
    for member in map(Path, members):
        wheel.write(member, member.name)
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    wheel.writestr(f"{name}-{version}.dist-info/METADATA", metadata)
