"""Part of the `manylinux` check: warn of what a binary expects, and many systems lack."""

from collections.abc import Iterator, Sequence

from wheelyard.core import nvidia
from wheelyard.release.audit.problems import Problem, short_list
from wheelyard.release.elf import policies, strings
from wheelyard.release.elf.reader import Binary

_NOT_IN_CONTAINERS = ("libnsl.so.1", "libX*", "libGL.so.1", "libICE*", "libSM*", "libg[lot]*-2.0*")
_CA_BUNDLES = ("/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/certs/ca-certificates.crt")


def problems(binaries: Sequence[Binary], tag: policies.ManylinuxTag) -> Iterator[Problem]:
    in_wheel = {binary.file_name for binary in binaries}
    for binary in binaries:
        needed = [one for one in binary.needed if one not in in_wheel and tag.provides(one)]
        if rare := [one for one in needed if policies.matches(one, _NOT_IN_CONTAINERS)]:
            cause = f"needs {short_list(rare)}, which manylinux allows, but most containers lack"
            advice = "Do without, or tell users to install it"
            yield Problem(binary.name, cause, advice, is_warning=True)
        opened = strings.opened_libraries(binary) - in_wheel
        for library in sorted(one for one in opened if one.endswith(".so")):
            has_version = any(one.startswith(f"{library}.") for one in opened)
            if nvidia.package_of(library) and not has_version:
                cause = f"may dlopen {library}, which only a CUDA toolkit has, not NVIDIA's wheels"
                yield Problem(binary.name, cause, "Open it by its soname", is_warning=True)
        if len(bundles := strings.present(binary, _CA_BUNDLES)) == 1:
            cause = f"names the certificates {bundles[0]}, which only some distributions have"
            advice = "Unless Python code gives it a path, look in several places, or use certifi"
            yield Problem(binary.name, cause, advice, is_warning=True)
