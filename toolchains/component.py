"""One part of a toolchain, as the lock file and the store know it."""

from dataclasses import dataclass, field

from wheelyard.core.config_tables import Glibc
from wheelyard.core.platforms import Arch

_OLDEST_HOST_GLIBC = "2.28"


@dataclass(frozen=True)
class Component:
    """One folder of the store: packages that are locked together, or files made from those."""

    kind: str
    """Its row in `recipes.RECIPES`."""
    variant: str
    arch: Arch
    """The architecture of its packages."""
    specs: tuple[str, ...] = ()
    """The package specs to lock. Empty for a component that is made from others."""
    glibc: str = _OLDEST_HOST_GLIBC
    exclude: tuple[str, ...] = ()
    """Name prefixes of dependencies that are unused, or that another component provides."""
    glibc_config: Glibc = field(default_factory=Glibc)
    made_from: tuple["Component", ...] = ()
    python: str = ""
    """For wheels, the Python that they are for, if it matters."""
    index: str = ""
    """For wheels, the index to prefer."""

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.variant}" if self.variant else self.kind

    @property
    def subdir(self) -> str:
        return self.arch.spelled.conda
