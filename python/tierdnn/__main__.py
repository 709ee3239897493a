"""`python -m tierdnn` is the `tierdnn` command."""

from tierdnn._command import main

main()
