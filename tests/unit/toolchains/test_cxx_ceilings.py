import pytest
from packaging.version import Version

from wheelyard.core.platforms import PREBUILT_GLIBCS, Arch
from wheelyard.release.elf.policies import ManylinuxTag
from wheelyard.toolchains.cxx.runtime import LIBGCC_CEILINGS, LIBSTDCXX_CEILINGS


def newest_allowed(glibc, arch, family):
    allowed = ManylinuxTag(Version(glibc), arch).policy.versions_by_family[family]
    return max(Version(one).release for one in allowed if one[0].isdigit())


@pytest.mark.parametrize("arch", Arch)
def test_the_stubs_offer_what_auditwheels_policies_allow(arch):
    for glibc, ceilings in LIBSTDCXX_CEILINGS.items():
        assert ceilings == {family: newest_allowed(glibc, arch, family) for family in ceilings}
    assert LIBGCC_CEILINGS["GCC"] <= newest_allowed(PREBUILT_GLIBCS[0], arch, "GCC")
