// Misuses PETSc in the way that its argument names.
#include <petscvec.h>

static PetscErrorCode fill(Vec vector, PetscScalar *values) {
    PetscInt index = 0;
    PetscCall(VecSetValues(vector, 1, &index, values, INSERT_VALUES)); // pointer
    return 0;
}

static PetscErrorCode add(Vec sum, Vec term) {
    PetscCall(VecAXPY(sum, 1, term)); // helper
    return 0;
}

int main(int argc, char **argv) {
    Vec small, large;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(VecCreateSeq(PETSC_COMM_SELF, 4, &small));
    PetscCall(VecCreateSeq(PETSC_COMM_SELF, 8, &large));
    if (strcmp(argv[1], "sizes") == 0)
        PetscCall(VecCopy(small, large)); // sizes
    if (strcmp(argv[1], "type") == 0)
        PetscCall(VecSetType(small, "absent")); // type
    if (strcmp(argv[1], "pointer") == 0)
        PetscCall(fill(small, (PetscScalar *)8));
    if (strcmp(argv[1], "helper") == 0)
        PetscCall(add(small, large));
    PetscCall(PetscFinalize());
    return 0;
}
