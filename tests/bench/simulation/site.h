// What the simulation of the protocol assumes of a job and its machine. Times are in seconds.
#pragma once

// clang-format off
#define SITE_PARAMETERS(X) \
    X(hosts, 8192) \
    X(ranks_per_host, 128) \
    X(seed, 1)              /* picks the moment of the fault, and its host */ \
    X(cores, 0)             /* that all hosts share, as on the testbed; 0 if each has its own */ \
    X(has_pmix, 1)          /* as under Open MPI; otherwise as under MPICH */ \
    X(is_shared, 1)         /* the hosts share a directory */ \
    X(has_locks, 1)         /* which reach other hosts */ \
    X(is_nfs, 1) \
    X(frozen_hosts, 0)      /* stop before the fault, and keep their locks */ \
    X(file_latency, 0.0003) /* of an operation, on an idle server */ \
    X(file_capacity, 100000)   /* operations a second */ \
    X(pmix_latency, 0.001)     /* of a question, on idle servers */ \
    X(pmix_capacity, 5000)     /* questions a second that one host's server answers */ \
    X(launcher_capacity, 100000) /* those that the launcher carries, for all hosts together */ \
    X(pmix_bandwidth, 30e6)    /* bytes a second that one host's server takes in */ \
    X(connect_time, 0.1)       /* to PMIx, while the stacks are taken */ \
    X(wake_cpu, 0.001)         /* for an agent to take a request and pass it on */ \
    X(snapshot_cpu, 0.2)       /* for a worker to make its host's part */
// clang-format on

#define SITE_FIELD(name, usual) double name;
struct site {
    SITE_PARAMETERS(SITE_FIELD)
};

#define SITE_USUAL(name, usual) .name = (usual),
#define USUAL_SITE ((struct site){SITE_PARAMETERS(SITE_USUAL)})
