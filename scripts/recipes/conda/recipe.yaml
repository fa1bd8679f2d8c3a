# rattler-build build --recipe scripts/recipes/conda --channel conda-forge
package:
  name: atp
  version: 0.2.0

source:
  path: ../../..

build:
  skip: not linux
  script:
    - meson setup forge ${MESON_ARGS} -Dunit_tests=disabled
    - meson install -C forge

requirements:
  build:
    - ${{ compiler('c') }} # which brings libiberty
    - sysroot_${{ target_platform }} 2.28.*
    - meson
    - pkg-config
  host:
    - elfutils
    - jansson
    - libedit
    - libunwind
    - ncurses
    - yaml
    - zstd
    - liblzma-devel # pkg-config wants these two for elfutils
    - zlib

tests:
  - script:
      - atp-run --profile sleep 1
      - atpview --format=text

about:
  summary: Says which rank, which line and why when an MPI job crashes or hangs
  license: MIT
  license_file: LICENSE
