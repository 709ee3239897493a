"""TierDNN as PyTorch operators, functions and modules, with autograd. Most take what PyTorch's own do."""

from tierdnn.torch._activation import *
from tierdnn.torch._arithmetic import *
from tierdnn.torch._attention import *
from tierdnn.torch._batch_norm import *
from tierdnn.torch._convert import *
from tierdnn.torch._convolution import *
from tierdnn.torch._ctc import *
from tierdnn.torch._dropout import *
from tierdnn.torch._layer_norm import *
from tierdnn.torch._local_norm import *
from tierdnn.torch._matmul import *
from tierdnn.torch._other_packages import *
from tierdnn.torch._pooling import *
from tierdnn.torch._recurrent import *
from tierdnn.torch._reshape import *
from tierdnn.torch._softmax import *
from tierdnn.torch._spatial_transformer import *
from tierdnn.torch._transformer import *
