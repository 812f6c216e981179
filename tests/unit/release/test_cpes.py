import pytest

from wheelyard.release.sbom import cpes


@pytest.mark.parametrize(
    ("name", "version", "expected"),
    [
        ("zlib", "1.2.11.bcr.1", ["zlib:zlib:1.2.11", "gnu:zlib:1.2.11"]),
        ("com_github_madler_zlib", "v1.3", ["zlib:zlib:1.3", "gnu:zlib:1.3"]),
        ("libjpeg_turbo", "2.1.4", ["libjpeg-turbo:libjpeg-turbo:2.1.4"]),
        ("org_sqlite", "3.39.4", ["sqlite:sqlite:3.39.4"]),
        ("openssl", "1.1.1w", ["openssl:openssl:1.1.1w"]),
        ("libevent", "2.1.12-stable.bcr.0", ["libevent_project:libevent:2.1.12"]),
        ("com_google_protobuf", "29.0", ["google:protobuf:29.0"]),
        ("zlib", "04f42ceca40f73e2978b50e93806c2a18c1281fc", []),
        ("our_kernels", "1.0", []),
    ],
)
def test_a_known_library_gets_its_cpes_with_upstreams_version(name, version, expected):
    assert cpes.of(name, version) == [f"cpe:2.3:a:{one}:*:*:*:*:*:*:*" for one in expected]
