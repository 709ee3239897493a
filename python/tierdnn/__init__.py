"""cuDNN with the lid off: every primitive as a definition, as plain CUDA and as optimised CUDA."""

import importlib as _importlib
import typing as _typing

from tierdnn import _arrays, _native, _settings
from tierdnn._activation import *
from tierdnn._arithmetic import *
from tierdnn._attention import *
from tierdnn._batch_norm import *
from tierdnn._convolution import *
from tierdnn._ctc import *
from tierdnn._cuda import *
from tierdnn._dropout import *
from tierdnn._layer_norm import *
from tierdnn._local_norm import *
from tierdnn._magic import *
from tierdnn._matmul import *
from tierdnn._native import Error as Error
from tierdnn._pooling import *
from tierdnn._recurrent import *
from tierdnn._reports import *
from tierdnn._reshape import *
from tierdnn._settings import *
from tierdnn._softmax import *
from tierdnn._spatial_transformer import *
from tierdnn._table import *

__version__ = _native.version

_native.connect(_arrays.framework_of, _settings.handle_for)

if not _typing.TYPE_CHECKING:  # Or a type checker would take every misspelt name for a module.

    def __getattr__(name):
        """PyTorch is imported only once `tierdnn.torch` is used."""
        if name == "torch":
            return _importlib.import_module("tierdnn.torch")
        raise AttributeError(f"module 'tierdnn' has no attribute {name!r}")
