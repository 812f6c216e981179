import pytest

from support.audits import EXTENSION, LIBRARY
from support.projects import X86_64
from support.wheels import Compilers, make_wheel, with_record
from wheelyard.release.audit.stage import audit


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """Compile a binary: by default, an extension that needs glibc 2.17."""
    compilers = Compilers(tmp_path_factory.mktemp("libraries"))

    def compile_one(*flags, source=EXTENSION, needs=(), **options):
        for name in needs:
            compilers.link(name, LIBRARY)
        libraries = [f"-l:{name}" for name in needs]
        return compilers.link("a.so", source, *flags, *libraries, **options).read_bytes()

    return compile_one


@pytest.fixture
def audited(tmp_path):
    def audit_one(files, platform=X86_64, *, python="cp312-cp312", requires=(), external=()):
        fields = "".join(f"Requires-Dist: {one}\n" for one in requires)
        tag = f"{python}-{platform}"
        wheel = make_wheel(tmp_path, tag=tag, files=files, fields=fields, hashed=True)
        recorded = with_record(wheel, external_libraries=external) if external else wheel
        return audit(recorded).record

    return audit_one
