# The student edition has no tests, since their kernels would answer the labs.
