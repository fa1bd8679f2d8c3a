// Says which file was started, under what name and where, and whether ATP is in the process.
// `whoami spawn COMMAND [KEY VALUE]...` first spawns COMMAND on n2, with those infos.
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static void spawn(char **words) {
    MPI_Info info;
    MPI_Comm children;
    MPI_Info_create(&info);
    MPI_Info_set(info, "host", "n2");
    for (char **pair = words + 1; pair[0]; pair += 2)
        MPI_Info_set(info, pair[0], pair[1]);
    MPI_Comm_spawn(words[0], (char *[]){"spawned", NULL}, 1, info, 0, MPI_COMM_SELF, &children,
                   MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
    MPI_Comm_disconnect(&children);
}

int main(int argc, char **argv) {
    if (argc > 1 && strncmp(argv[1], "spawn", strlen("spawn")) == 0) {
        MPI_Comm parent;
        MPI_Init(&argc, &argv);
        MPI_Comm_get_parent(&parent);
        if (parent == MPI_COMM_NULL)
            spawn(argv + 2);
        else
            MPI_Comm_disconnect(&parent);
        MPI_Finalize();
    }
    char directory[4096];
    printf("file %s as [%s] with [%s] in %s, %s ATP\n", (const char *)getauxval(AT_EXECFN), argv[0],
           argc > 1 ? argv[1] : "", getcwd(directory, sizeof directory),
           dlsym(RTLD_DEFAULT, "atp_progress") ? "with" : "without");
    return 0;
}
