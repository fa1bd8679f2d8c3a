// A correct program whose third host stops receiving, as behind a firewall. A socket filter plays
// that part.
// trigger: request
// suspects: 3-4 | 4 | 4-5 | 3-5
// says: network|not arrived|never arrived|unreachable|not delivered
// says: \bn3\b
// never: other tags|another tag|wrong tag
#include <arpa/inet.h>
#include <linux/filter.h>
#include <mpi.h>
#include <stdio.h>

static void drop_packets_from_other_hosts(void) {
    struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
    struct sock_fprog filter = {1, &drop};
    for (int descriptor = 3; descriptor < 256; descriptor++) {
        struct sockaddr_in own = {0}, peer = {0};
        socklen_t size = sizeof own;
        if (!getsockname(descriptor, (void *)&own, &size) && own.sin_family == AF_INET &&
            !getpeername(descriptor, (void *)&peer, &size) &&
            peer.sin_addr.s_addr != own.sin_addr.s_addr)
            setsockopt(descriptor, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
    }
}

int main(int argc, char **argv) {
    int rank;
    double edge = 1, halo;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (volatile int step = 0; step < 100; step++) {
        if (step == 10 && rank >= 4) {
            drop_packets_from_other_hosts();
            puts("ready");
            fflush(stdout);
        }
        MPI_Sendrecv(&edge, 1, MPI_DOUBLE, (rank + 1) % 6, 0, &halo, 1, MPI_DOUBLE, (rank + 5) % 6,
                     0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
