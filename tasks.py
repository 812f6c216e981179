"""Offers wheelyard's tasks to `invoke`, pointed at the example runtime."""

from pathlib import Path

from wheelyard.tasks import namespace

namespace.configure({"wheelyard": {"project": str(Path(__file__).parent / "examples/runtime")}})
