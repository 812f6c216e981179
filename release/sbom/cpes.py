"""The names under which the National Vulnerability Database lists well-known native libraries.

Scanners match native code by these CPEs, and not by its purl.
"""

import re

# By Bazel's name for it, each VENDOR:PRODUCT that its reports use.
_PRODUCTS = {
    "brotli": "google:brotli",
    "bzip2": "bzip:bzip2",
    "c_ares": "c-ares:c-ares c-ares_project:c-ares",
    "capnp_cpp": "capnproto:capnproto",
    "curl": "haxx:libcurl haxx:curl",
    "expat": "libexpat_project:libexpat",
    "ffmpeg": "ffmpeg:ffmpeg",
    "flatbuffers": "google:flatbuffers",
    "freetype": "freetype:freetype",
    "gcc": "gnu:gcc",
    "gif": "giflib_project:giflib",
    "giflib": "giflib_project:giflib",
    "gmp": "gmplib:gmp",
    "grpc": "grpc:grpc",
    "harfbuzz": "harfbuzz_project:harfbuzz",
    "hdf5": "hdfgroup:hdf5",
    "icu": "unicode:international_components_for_unicode "
    "icu-project:international_components_for_unicode",
    "jpeg_turbo": "libjpeg-turbo:libjpeg-turbo",
    "libarchive": "libarchive:libarchive",
    "libevent": "libevent_project:libevent",
    "libssh2": "libssh2:libssh2",
    "libuv": "libuv:libuv libuv_project:libuv",
    "libyaml": "pyyaml:libyaml",
    "lua": "lua:lua",
    "lz4": "lz4_project:lz4",
    "mbedtls": "arm:mbed_tls",
    "nghttp2": "nghttp2:nghttp2",
    "opencv": "opencv:opencv",
    "openexr": "openexr:openexr",
    "openssl": "openssl:openssl",
    "pcre2": "pcre:pcre2",
    "png": "libpng:libpng",
    "protobuf": "google:protobuf google:protobuf-cpp",
    "snappy": "google:snappy",
    "sqlite": "sqlite:sqlite",
    "sqlite3": "sqlite:sqlite",
    "tiff": "libtiff:libtiff",
    "webp": "webmproject:libwebp",
    "xml2": "xmlsoft:libxml2",
    "xz": "tukaani:xz",
    "yaml_cpp": "yaml-cpp_project:yaml-cpp",
    "zlib": "zlib:zlib gnu:zlib",
    "zlib_ng": "zlib-ng:zlib-ng",
    "zstd": "facebook:zstandard",
}
# As WORKSPACE files name them: com_github_madler_zlib, com_google_protobuf, net_zlib, zlib_archive.
_DECORATION = re.compile(r"^(com_github_[a-z0-9]+|com_google|[a-z]{2,3}(?<!lib))_|_(archive|src)$")
_RELEASE = re.compile(r"v?(\d+(?:\.\d+)+[a-z]?)(?![a-z\d])")
_PROTOBUF_WITHOUT_MAJOR = 21


def is_known(name: str) -> bool:
    return bool(_products(name))


def of(name: str, version: str) -> list[str]:
    """None for an unknown version, such as a commit. A registry's `.bcr.1` is not upstream's."""
    if not (found := _RELEASE.match(version)):
        return []
    products, number = _products(name), found[1]
    if "google:protobuf" in products and int(number.partition(".")[0]) >= _PROTOBUF_WITHOUT_MAJOR:
        products = products[:1]  # The C++ library has numbers of its own.
    return [f"cpe:2.3:a:{product}:{number}:*:*:*:*:*:*:*" for product in products]


def _products(name: str) -> list[str]:
    whole = name.lower().replace("-", "_")
    plain = _DECORATION.sub("", whole)
    spellings = (whole, whole.removeprefix("lib"), plain, plain.removeprefix("lib"))
    return next((_PRODUCTS[one].split() for one in spellings if one in _PRODUCTS), [])
