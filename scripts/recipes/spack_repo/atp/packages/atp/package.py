"""For Spack 1.0 or later. It builds the checkout that this file is in."""

from pathlib import Path

from spack.package import depends_on, license, requires, version  # type: ignore[import]
from spack_repo.builtin.build_systems.meson import MesonPackage  # type: ignore[import]


class Atp(MesonPackage):  # type: ignore[misc]
    """Says which rank, which line and why when an MPI job crashes or hangs."""

    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT")
    version("main", branch="main")
    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("meson@0.61:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("elfutils@0.176:")
    depends_on("elfutils@0.182:", when="target=aarch64:")
    depends_on("jansson@2.14:")
    depends_on("libedit")
    depends_on("libiberty+pic")
    depends_on("libunwind@1.3:", when="target=x86_64:")
    depends_on("libpfm4")
    depends_on("libyaml")
    depends_on("zlib-api")
    depends_on("ncurses@6.1:")
    depends_on("otf2@3.0:")
    depends_on("zstd@1.4.4:")

    def meson_args(self) -> list[str]:
        return ["-Dunit_tests=disabled"]
