"""Random MPI programs that hang, and a reference that judges what ATP says of them."""
