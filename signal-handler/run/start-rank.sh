# shellcheck shell=sh
# Sourced by each Open MPI rank when the path of atp-run cannot be given to mpirun directly.
exec "$OMPI_ATP_RUN" --as-rank "$@"
