import pytest
from hypothesis import given
from hypothesis import strategies as st

from wheelyard.core import cpus, validation
from wheelyard.core.errors import ConfigError
from wheelyard.core.platforms import Arch


@pytest.mark.parametrize(
    ("arch", "flags", "cpu"),
    [
        ("x86_64", "-O3 -mtune=native -mno-omit-leaf-frame-pointer -m64 -msse2", "x86-64"),
        ("x86_64", "-msse4.2", "x86-64-v2"),
        ("x86_64", "-mavx", "x86-64-v2+avx"),
        ("x86_64", "-mavx2", "x86-64-v3"),
        ("x86_64", "-mavx2 -mno-avx", "x86-64"),
        ("x86_64", "-march=haswell", "x86-64-v3"),
        ("x86_64", "-march=haswell -march=x86-64", "x86-64"),
        ("x86_64", "-march=skylake", "x86-64-v3"),
        ("x86_64", "-march=cascadelake", "x86-64-v4"),
        ("x86_64", "-mavx512f -mavx512vnni", "x86-64-v4+avx512vnni"),
        ("x86_64", "-maes", "x86-64+aes"),
        ("aarch64", "-march=armv8-a -moutline-atomics", "armv8-a"),
        ("aarch64", "-march=armv8-a+crc", "armv8-a+crc"),
        ("aarch64", "-march=armv8-a+crypto+simd", "armv8-a+aes+sha2"),
        ("aarch64", "-march=armv8.2-a+dotprod", "armv8.2-a+dotprod"),
        ("aarch64", "-march=armv8.2-a+sve", "armv8.2-a+sve"),
        ("aarch64", "-mcpu=neoverse-n1", "armv8.2-a+dotprod+fp16+rcpc"),
        ("aarch64", "-march=armv9-a", "armv9-a"),
    ],
)
def test_flags_give_the_cpu_to_declare(arch, flags, cpu):
    needed = cpus.needed_by(Arch(arch), [f"--copt={flag}" for flag in flags.split()])
    assert str(cpus.oldest_with(Arch(arch), needed)) == cpu


@given(st.data(), st.sampled_from(Arch))
def test_the_advised_cpu_is_valid_and_has_the_features(data, arch):
    features = data.draw(st.sets(st.sampled_from(cpus.all_features(arch))))
    advised = cpus.parse(str(cpus.oldest_with(arch, features)))
    assert advised.arch == arch
    assert not cpus.lacking(features, advised)


def parse(cpu):
    return validation.parse({"pythons": ["3.12"], "platforms": ["manylinux_2_17"], "cpu": cpu})


def test_each_architecture_takes_its_own_entry():
    config = parse(["ARMv8.2-a+dotprod", "x86_64_v3"])
    flags = [config.cpu_of(one).compiler_flags for one in config.target_platforms]
    assert flags == [["-march=x86-64-v3"], ["-march=armv8.2-a+dotprod"]]
    assert [parse("x86-64").cpu_of(one) for one in config.target_platforms] == [None, None]


@pytest.mark.parametrize(
    ("cpu", "problem"),
    [
        ("native", "not a known CPU level"),
        ("x86-64-v3+dotprod", "not a known CPU level"),
        (["x86-64-v2", "x86-64-v3"], "two CPUs for x86_64"),
    ],
)
def test_a_wrong_cpu_is_refused(cpu, problem):
    with pytest.raises(ConfigError, match=problem):
        parse(cpu)
