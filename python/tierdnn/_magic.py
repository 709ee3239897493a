"""`%%cuda`, which `%load_ext tierdnn` adds to Jupyter and Colab."""

import shlex
from typing import Any

from tierdnn._cuda import Kernel, run_cuda
from tierdnn._native import Error

__all__ = ["load_ipython_extension"]


class CellFailed(Exception):
    """Stops "Run all". Python's traceback would only hide the report."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def load_ipython_extension(shell: Any) -> None:
    """IPython calls it."""
    from IPython.core.error import UsageError
    from IPython.core.magic_arguments import MagicArgumentParser

    parser = MagicArgumentParser("%%cuda", description="Runs a CUDA program on the emulator, under the checks.")
    parser.add_argument("--gpu", action="store_true", help="build it with nvcc, and run it on the GPU")
    parser.add_argument(
        "--profile", action="store_true", help="count each kernel's accesses; they are the cell's value"
    )
    parser.add_argument("--unchecked", action="store_true", help="leave out the checks, for speed")
    parser.add_argument("--rung", metavar="NAME", help="run nothing, but put a tierdnn.Kernel in that variable")
    parser.add_argument("--operation", help="the operation that the rung serves")
    parser.add_argument("--lab", type=int, help="or the lab that it answers")
    parser.add_argument("arguments", nargs="*", help="the program's, after two dashes")

    def cuda(line: str, cell: str) -> Any:
        options = parser.parse_args(shlex.split(line))
        source = "\n" + cell  # So that its lines have the numbers that the editor shows.
        if options.rung is None and (options.operation or options.lab):
            raise UsageError("--operation and --lab go with --rung NAME")
        if options.rung is not None:
            if not options.rung.isidentifier() or (options.operation is None) == (options.lab is None):
                raise UsageError("--rung takes a variable's name, and needs either --operation or --lab")
            if options.gpu or options.profile or options.unchecked or options.arguments:
                raise UsageError("a rung runs wherever the tier does, and takes no option of a program")
            try:
                shell.user_ns[options.rung] = Kernel(source, options.operation, lab=options.lab, name=options.rung)
            except Error as error:
                raise CellFailed(error) from None
            return None
        run = run_cuda(
            source, options.arguments, gpu=options.gpu, checked=not options.unchecked, profile=options.profile
        )
        print(run.output, end="")
        if run.status != 0:
            raise CellFailed(f"The cell ended with status {run.status}.")
        return run.profile

    cuda.__doc__ = parser.format_help()
    shell.register_magic_function(cuda, "cell")
