"""Vector types, threads and the compile cache: all that touches Numba's internals."""
