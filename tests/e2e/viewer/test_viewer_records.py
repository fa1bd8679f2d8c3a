"""What atpview shows of the MPI records of a hung job."""

from test_viewer import at, view, write_report

EVIDENCE = "A guess: rank 2 has no records."


def write_hang(path, verdict="Rank 0 is late."):
    receive = {"kind": "receive", "ranks": "0", "call": "MPI_Waitany", "site": "a.c:3", "any": True}
    recent = {"kind": "recent", "ranks": "0-1", "group": "0x1"}
    return write_report(
        path, [("0", "main MPI_Waitany"), ("1", "main MPI_Send"), ("2-3", "main MPI_Barrier")], 4,
        trigger="timeout", verdict={"suspects": "0", "text": verdict, "evidence": EVIDENCE},
        activity={"recorded": "0-3", "spinning": "0-3"},
        records=[
            {"kind": "member", "ranks": "1-3", "group": "0x7", "number": 3, "name": "rows"},
            {**receive, "group": "0x1", "peer_offset": 3, "tag": 7},
            {**receive, "group": "0x1", "any_peer": True, "tag": -1},
            {"kind": "send", "ranks": "1", "call": "MPI_Send", "site": "a.c:4", "group": "0x7",
             "peer_offset": 1, "bytes": 8192},
            {"kind": "join", "ranks": "2-3", "call": "MPI_Barrier", "group": "0x7", "number": 5},
            {**recent, "call": "MPI_Bcast", "site": "a.c:1", "number": 1},
            {**recent, "call": "MPI_Irecv", "site": "a.c:2", "peer_offset": 2, "tag": 9}])


def test_the_details_say_what_a_rank_waits_for(host):
    terminal = view(host, write_hang(host.work / "hang.json"), size=(120, 40))
    at(terminal, "MPI_Waitany", EVIDENCE, "State   spinning\n",
       " Waits   in MPI_Waitany at a.c:3 for a message from any rank (any tag)\n"
       " or      for a message from rank 3 (tag 7)\n",
       " Latest  MPI_Irecv at a.c:2 with rank 2 (tag 9)\n before  MPI_Bcast at a.c:1\n")
    terminal.enter("#1").until(
        "in MPI_Send at a.c:4 for rank 2 to receive (tag 0, 8 KiB, on communicator 'rows')",
        "MPI_Irecv at a.c:2 with rank 3")
    terminal.enter("#3").until("in MPI_Barrier for communicator 'rows'; rank 1 is not in it",
                               without=["Latest"])
    terminal.press("c").until("this report has no samples")


def test_the_evidence_outlasts_a_long_verdict(host):
    terminal = view(host, write_hang(host.work / "hang.json", "Rank 0 is late. " * 40))
    terminal.until(f" … v shows the rest\n {EVIDENCE}\n─ Tree")
