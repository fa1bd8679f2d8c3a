"""Running a script in tests/testbed/guest, which takes minutes."""

import os
import shutil
import subprocess

import pytest

from machines import TESTS

TESTBED = TESTS / "testbed"
DEADLINE = 3600  # seconds
PROGRAMS = ["qemu-system-x86_64", "busybox", "cpio", "/sbin/depmod", "/sbin/exportfs"]
# Loading hwloc's plugins would take much of each job's time, in ranks and daemons alike.
WITHOUT_PLUGINS = ["sh", "-c", 'mount -t tmpfs empty /usr/lib/*/hwloc; exec "$@"', "sh"]
NEEDS_GUEST = [pytest.mark.slow, pytest.mark.usefixtures("heavy"),
               pytest.mark.skipif(os.geteuid() != 0, reason="needs root"),
               pytest.mark.skipif(not all(map(shutil.which, PROGRAMS)),
                                  reason="needs scripts/install-packages guest")]


def run_in_guest(prefix, work, program, script, cluster_options):
    """The script runs on a cluster's first host, in `work`, with the program as ./job."""
    shutil.copy(program, work / "job")
    (work / "home").mkdir()
    done = subprocess.run(
        [TESTBED / "guest", "--share", TESTS, "--share", prefix, "--", *WITHOUT_PLUGINS,
         TESTBED / "cluster", *cluster_options, "--", "env",
         f"PATH={prefix}/bin:/usr/sbin:/usr/bin", "bash", "-c", script],
        cwd=work, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=DEADLINE)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
