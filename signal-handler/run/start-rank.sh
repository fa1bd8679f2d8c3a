# shellcheck shell=sh
# Sourced by each Open MPI rank when the path of atp-run cannot be given to mpirun directly.
# With --index-argv-by-rank this shell was started as "/bin/sh-RANK -c ...": pass the suffix on.
IFS= read -r atp_words < "/proc/$$/cmdline"
atp_words=${atp_words#/bin/sh}
exec "$OMPI_ATP_RUN" "--as-rank${atp_words%%-c*}" "$@"
