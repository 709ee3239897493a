"""Unmodified PyTorch, JAX and cudnn-frontend. `clients.py NAME FILE` runs one, and saves its results in FILE."""

import sys

import numpy as np


def transformers_training():
    import torch
    import transformers as t

    gpt2 = t.GPT2Config(
        n_layer=2,
        n_embd=256,
        n_head=4,
        vocab_size=500,
        bos_token_id=0,
        eos_token_id=0,
        resid_pdrop=0,
        embd_pdrop=0,
        attn_pdrop=0,
    )
    vit = t.ViTConfig(num_hidden_layers=2, hidden_size=256, num_attention_heads=4, intermediate_size=512, num_labels=10)
    torch.manual_seed(0)
    tokens, images = torch.randint(500, (4, 160)).cuda(), torch.randn(8, 3, 224, 224).cuda()
    padding = (torch.arange(160) < torch.tensor([[160], [90], [128], [17]])).cuda()
    results = {}
    for name, model, batch in [
        ("gpt2", t.GPT2LMHeadModel(gpt2), {"input_ids": tokens, "labels": tokens}),
        ("gpt2 padded", t.GPT2LMHeadModel(gpt2), {"input_ids": tokens, "labels": tokens, "attention_mask": padding}),
        ("vit", t.ViTForImageClassification(vit), {"pixel_values": images, "labels": torch.arange(8).cuda()}),
    ]:
        optimiser = torch.optim.AdamW(model.cuda().train().parameters(), 2e-4)
        results[name] = []
        for _ in range(10):
            with torch.autocast("cuda", torch.bfloat16):
                loss = model(**batch).loss
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            results[name].append(loss.item())
        print(name, *(f"{loss:.4f}" for loss in results[name]))
    return results


def torch_attention():
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    torch.manual_seed(0)
    results = {}
    for name, queries, keys, key_heads, width, options in [
        ("plain", 200, 333, 8, 64, {}),
        ("causal", 513, 513, 8, 128, {"is_causal": True}),
        ("shared heads", 256, 256, 2, 64, {"is_causal": True, "enable_gqa": True}),
        ("one key head", 64, 192, 1, 32, {"enable_gqa": True, "scale": 0.3}),
        ("bias", 128, 160, 8, 80, {"attn_mask": torch.randn(1, 8, 128, 160).cuda().bfloat16()}),
        ("mask", 96, 96, 8, 64, {"attn_mask": torch.rand(3, 1, 1, 96).cuda() < 0.8}),
    ]:
        sizes = (queries, 8), (keys, key_heads), (keys, key_heads)
        inputs = [torch.randn(3, *size, width).cuda().bfloat16().transpose(1, 2).requires_grad_() for size in sizes]
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            y = torch.nn.functional.scaled_dot_product_attention(*inputs, **options)
        gradients = torch.autograd.grad(y, inputs, torch.randn(y.shape).to(y))
        results |= {f"{name} {i}": value.detach().float().cpu() for i, value in enumerate([y, *gradients])}
    return results


def torch_streams_and_graphs():
    """One plan on several streams at once, and in CUDA graphs. Each result must be that of a call by itself."""
    import torch
    from torch.nn import functional

    torch.manual_seed(0)
    w = torch.randn(64, 64, 3, 3).cuda().bfloat16().div(24).to(memory_format=torch.channels_last).requires_grad_()

    def step(x):
        y = functional.conv2d(x, w, padding=1)
        q = y.flatten(2).transpose(1, 2).unflatten(2, (1, 64)).transpose(1, 2)
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.CUDNN_ATTENTION):
            o = functional.scaled_dot_product_attention(q, q, q, is_causal=True)
        return torch.cat([o.detach().flatten(), torch.autograd.grad(o, w, o.detach())[0].flatten() / 100]).float()

    inputs = [torch.randn(8, 64, 24, 24).cuda().bfloat16().to(memory_format=torch.channels_last) for _ in range(4)]
    alone = [step(x) for x in inputs]
    streams, graphs, captured = [torch.cuda.Stream() for _ in inputs], [torch.cuda.CUDAGraph() for _ in inputs], []
    torch.cuda.synchronize()
    for x, graph, stream in zip(inputs, graphs, streams):
        with torch.cuda.graph(graph, stream=stream):
            captured.append(step(x))
    for _ in range(10):
        together = []
        for x, graph, stream in zip(inputs, graphs, streams):
            with torch.cuda.stream(stream):
                together.append(step(x))
                graph.replay()
        torch.cuda.synchronize()
        for got, want in zip(together + captured, alone + alone):
            assert (got - want).norm() < 5e-3 * want.norm()
    return {"results": torch.stack(captured).cpu()}


def jax_layers():
    import jax
    import jax.numpy as jnp

    random, results = np.random.RandomState(0), {}

    def add(name, function, *shapes, type=jnp.bfloat16):
        def both_ways(*inputs):
            y, pull_back = jax.vjp(function, *inputs)
            return y, *pull_back(jnp.cos(jnp.arange(y.size)).reshape(y.shape).astype(y.dtype))

        values = jax.jit(both_ways)(*(jax.device_put(random.standard_normal(shape).astype(type)) for shape in shapes))
        results.update({f"{name} {i}": np.asarray(value).astype(np.float32) for i, value in enumerate(values)})

    def convolution(x, w, bias):
        return jax.lax.conv_general_dilated(x, w, (2, 2), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")) + bias

    def attention(**options):
        return lambda *inputs: jax.nn.dot_product_attention(*inputs, implementation="cudnn", **options)

    add("convolution", convolution, (4, 30, 28, 32), (3, 3, 32, 48), (48,), type=np.float32)
    q, shared, lengths = (2, 192, 4, 64), (2, 192, 2, 64), np.array([192, 70], np.int32)
    add("window", attention(is_causal=True, local_window_size=(40, 0)), q, shared, shared)
    add("bias", attention(), q, q, q, (2, 4, 192, 192))
    add("padding", attention(is_causal=True, query_seq_lengths=lengths, key_value_seq_lengths=lengths), q, q, q)
    return results


def frontend_graphs():
    import cudnn
    import torch

    torch.manual_seed(0)
    handle, results = cudnn.create_handle(), {}

    def add(name, function, *inputs, shape):
        half, single = cudnn.data_type.HALF, cudnn.data_type.FLOAT
        graph = cudnn.pygraph(io_data_type=half, intermediate_data_type=single, compute_data_type=single, handle=handle)
        tensors, y = [graph.tensor_like(x) for x in inputs], torch.empty_like(shape)
        output = function(graph, *tensors).set_output(True).set_dim(y.shape).set_stride(y.stride())
        graph.build([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
        workspace = torch.empty(graph.get_workspace_size(), dtype=torch.uint8, device="cuda")
        graph.execute(dict(zip([*tensors, output], [*inputs, y])), workspace, handle=handle)
        results[name] = y.float().cpu()

    def new(*shape, layout=torch.contiguous_format):
        return torch.randn(shape).cuda().half().contiguous(memory_format=layout)

    def convolution(graph, x, w, bias):
        return graph.relu(graph.bias(graph.conv_fprop(x, w, padding=[1, 1], stride=[1, 1], dilation=[1, 1]), bias))

    x, w, bias = (new(*shape, layout=torch.channels_last) for shape in [(4, 32, 19, 17), (32, 32, 3, 3), (1, 32, 1, 1)])
    add("convolution", convolution, x, w, bias, shape=x)
    a = new(3, 200, 96)
    add("matmul", lambda g, a, b, c: g.gelu(g.bias(g.matmul(a, b), c)), a, new(1, 96, 96), new(1, 1, 96), shape=a)
    q, k, v = new(2, 4, 100, 64), new(2, 2, 260, 64), new(2, 2, 260, 64)
    options = {"generate_stats": False, "attn_scale": 0.125, "use_causal_mask_bottom_right": True}
    add("attention", lambda g, q, k, v: g.sdpa(q, k, v, **options)[0], q, k, v, shape=q)
    add("chain", lambda g, x, b: g.mul(g.tanh(g.add(x, b)), x), x, bias, shape=x)
    return results


if __name__ == "__main__":
    np.savez(sys.argv[2], **{name: np.asarray(value) for name, value in globals()[sys.argv[1]]().items()})
