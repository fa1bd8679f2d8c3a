"""Calls that a script can make to ATP, as described in atp_dump(3). They do nothing unless the job
runs under ATP, so a script may always make them."""

import ctypes
from typing import Callable, Type

__all__ = ["atp_dump", "atp_progress"]


def _do_nothing() -> None:
    pass


def _find(name: str, linkage: Type[ctypes.CDLL]) -> Callable[[], None]:
    """libatp is preloaded, or else absent."""
    try:
        function = linkage(None)[name]
    except AttributeError:
        return _do_nothing
    function.argtypes = []
    function.restype = None
    return function


#: Tells the watchdog that this rank is getting on, in a long phase without MPI. Keeps the GIL.
atp_progress = _find("atp_progress", ctypes.PyDLL)

#: Reports where all ranks of the job are, and returns when that is done. Not collective.
atp_dump = _find("atp_dump", ctypes.CDLL)
