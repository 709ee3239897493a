"""Whole transformers on TierDNN: PyTorch's layers, other packages' models, compiled and captured."""

import copy
import importlib.util
import itertools
import pickle
import unittest

import torch
import torch.nn.functional as F
from support import DEVICE, FULL, ON_GPU, Case, TestCase
from test_transformer import Recorder, leaf, usual_calls
from torch import nn
from torch.nn.functional import scaled_dot_product_attention as renamed
from torch.utils.checkpoint import checkpoint

import tierdnn.torch as T

# What would show that a product, a norm or attention had stayed on PyTorch.
PYTORCHS = r"mm$|linear|attention|norm|gelu|relu|transformer|softmax"


def attend(x):
    return renamed(x, x, x, is_causal=True)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.project, self.last = nn.LayerNorm(8), nn.Linear(8, 8), nn.RMSNorm(8, 1e-3)

    def forward(self, x):
        return self.last(x + self.mix(self.project(self.norm(x))))

    def mix(self, x):
        return attend(x.unflatten(2, (2, 4)).transpose(1, 2)).transpose(1, 2).flatten(2)


class CheckpointedBlock(Block):
    def forward(self, x):
        return checkpoint(super().forward, x, use_reentrant=False) + checkpoint(self.mix, x, use_reentrant=False)


class OuterAttention(nn.Sequential): ...


def pair(make):
    """A converted model and PyTorch's, in double precision and with no parameter left at 0 or 1."""
    torch.manual_seed(0)
    theirs = make().double()
    for parameter in theirs.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return T.convert(copy.deepcopy(theirs)).to(DEVICE), theirs


class ModelCase(TestCase):
    def assert_runs_on_tierdnn(self, run):
        with torch.no_grad(), Recorder() as recorder:
            run()
        names = {op.name() for op, _ in recorder.calls}
        self.assertIn("tierdnn::attention", names)
        for name in names:
            self.assertNotRegex(name, f"^aten::.*({PYTORCHS})")


class PyTorchsLayers(ModelCase):
    def test_scaled_dot_product_attention(self):
        def check(case):
            outer, (Q, K) = case.sizes(case.randint(0, 3), 1, 3), case.sizes(2)
            options = {"scale": case.choice([None, 0.3]), "enable_gqa": bool(outer) and case.random() < 0.3}
            shared = [case.choice([1, size]) for size in outer]
            queries = [*outer[:-1], 2 * shared[-1]] if options["enable_gqa"] else outer
            inputs = [case.tensor(*queries, Q, 8), case.tensor(*shared, K, 8), case.tensor(*shared, K, 3)]
            mask, kind = case.tensor(*shared[:-1], *[1] * bool(outer), Q, K), case.choice(["causal", "bool", "float"])

            def run(module):
                def call(q, k, v, bias=None):
                    visible = (mask > -0.5).to(q.device) if kind == "bool" else bias
                    return module.scaled_dot_product_attention(q, k, v, visible, is_causal=kind == "causal", **options)

                return call

            self.assert_like_pytorch(case, run(T), run(F), *inputs, *[mask] * (kind == "float"))

        self.for_cases(check)

    def test_a_mask_of_the_lowest_finite_value_spreads_no_nan_from_a_row_of_padding(self):
        def check(case):
            mask = torch.full([9, 9], torch.finfo(case.dtype).min, dtype=case.dtype).triu(0)  # It hides all of row 0.

            def run(module):
                return lambda *qkv: module.scaled_dot_product_attention(*qkv, mask.to(qkv[0]))[:, :, 1:]

            inputs = [case.tensor(1, 2, 9, 64).contiguous() for _ in range(3)]
            self.assert_like_pytorch(case, run(T), run(F), *inputs)

        self.for_cases(check)

    def test_multihead_attention(self):
        for seed in range(40 if FULL else 16):
            case, double = Case(seed), torch.float64
            first, own_keys, has_batch, causal = (case.random() < 0.6 for _ in range(4))
            widths = {"kdim": 5, "vdim": 5} if not own_keys and case.random() < 0.5 else {}
            ours, theirs = pair(lambda: nn.MultiheadAttention(8, 2, bias=seed % 3 > 0, batch_first=first, **widths))
            keys = 4 if own_keys else 6

            def tokens(count, width):
                return case.tensor(
                    *([count] if not has_batch else [3, count] if first else [count, 3]), width, dtype=double
                )

            mask = torch.ones(4, keys).triu(1).bool() if causal else torch.rand(6 if has_batch else 2, 4, keys) < 0.3
            mask[..., 0] = False
            padding = torch.arange(keys) >= (torch.tensor([[1], [3], [9]]) if has_batch else 3)
            options = {"need_weights": seed % 2 == 0, "average_attn_weights": seed % 4 == 0, "is_causal": causal}

            def run(layer):
                def call(x, memory=None):
                    memory, hidden = x if own_keys else memory, padding.to(x.device) if seed % 5 else None
                    results = layer(x, memory, memory, hidden, attn_mask=mask.to(x.device), **options)
                    return [result for result in results if result is not None]

                return call

            with self.subTest(seed=seed):
                inputs = [tokens(4, 8)] if own_keys else [tokens(4, 8), tokens(keys, ours.kdim)]
                self.assertEqual(T.unconverted(ours), {})
                self.assert_like_pytorch(case, run(ours), run(theirs), *inputs)

    def test_a_transformer_takes_no_fused_path_of_pytorchs(self):
        for norm_first, activation in ((False, "relu"), (True, "gelu")):
            options = {"activation": activation, "batch_first": True, "norm_first": norm_first}
            ours, theirs = (model.eval() for model in pair(lambda: nn.Transformer(8, 2, 1, 1, 12, **options)))

            def run(model):
                def call(source, target):
                    padding = (torch.arange(5) >= torch.tensor([[5], [3]])).to(source.device)
                    mask = model.generate_square_subsequent_mask(4, source.device, source.dtype)
                    return model(source, target, None, mask, None, padding, None, padding)

                return call

            case = Case(0)
            inputs = case.tensor(2, 5, 8), case.tensor(2, 4, 8)
            self.assert_like_pytorch(case, run(ours), run(theirs), *inputs)
            self.assert_runs_on_tierdnn(lambda: run(ours)(*inputs))


class OwnModules(ModelCase):
    def test_a_call_of_attention_is_found_and_survives_copies(self):
        ours, theirs = pair(Block)
        x = Case(0).tensor(2, 5, 8)
        for model in (ours, T.convert(ours), copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))):
            self.assertIsInstance(model, Block)
            self.assert_like_pytorch(Case(0), model, theirs, x)
            self.assert_runs_on_tierdnn(lambda: model(x))

    @unittest.skipUnless(hasattr(torch.jit, "script"), "this PyTorch no longer has TorchScript")
    def test_a_torchscript_module_is_left_alone(self):
        model = T.convert(nn.Sequential(torch.jit.script(nn.Linear(2, 2)), nn.Linear(2, 2)))
        self.assertEqual(list(T.unconverted(model)), ["0"])

    def test_the_redirection_ends_with_the_call_even_in_an_error(self):
        with self.assertRaisesRegex(ValueError, "must end in the normalized_shape"):
            pair(Block)[0](leaf(2, 5, 7))
        with Recorder() as recorder:
            attend(leaf(1, 1, 2, 4))
        self.assertNotIn("tierdnn", {op.namespace for op, _ in recorder.calls})

    def test_checkpoints_around_a_module_and_inside_one(self):
        (ours, theirs), x = pair(Block), Case(0).tensor(2, 5, 8)
        self.assert_like_pytorch(Case(0), lambda x: checkpoint(ours, x, use_reentrant=False), theirs, x)
        self.assert_like_pytorch(Case(0), *pair(CheckpointedBlock), x)
        self.assert_like_pytorch(Case(0), *pair(lambda: OuterAttention(CheckpointedBlock())), x)

    def test_it_compiles_as_one_graph_for_any_length(self):
        ours, theirs = pair(lambda: nn.Sequential(Block(), nn.TransformerEncoderLayer(8, 2, 12, 0, batch_first=True)))
        compiled = torch.compile(ours, backend="inductor" if ON_GPU else "aot_eager", fullgraph=True)
        for tokens in (3, 4):
            x = Case(0).tensor(2, tokens, 8).contiguous()
            self.assert_like_pytorch(Case(0), compiled, theirs, x)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            compiled(x.requires_grad_())
        self.assertEqual([event.name for event in profile.events()].count("tierdnn::attention"), 2)

    def test_a_graph_break_inside_a_module_that_attends(self):
        class Broken(Block):
            def mix(self, x):
                torch._dynamo.graph_break()
                return super().mix(x)

        ours, theirs = pair(Broken)
        self.assert_like_pytorch(Case(0), torch.compile(ours, backend="aot_eager"), theirs, Case(0).tensor(2, 3, 8))

    def test_autocast(self):
        (ours, theirs), x = (model.float().to(DEVICE) for model in pair(Block)), leaf(2, 5, 8)
        with torch.autocast(DEVICE, torch.bfloat16):
            found, exact = ours(x), theirs(x)
        self.assertEqual(found.dtype, exact.dtype)
        dy = torch.randn_like(found)
        self.assert_close(found, exact, torch.bfloat16)
        self.assert_close(*(torch.autograd.grad(y, x, dy)[0] for y in (found, exact)), torch.bfloat16)


@unittest.skipUnless(importlib.util.find_spec("transformers"), "it needs transformers")
class HuggingFace(ModelCase):
    def test_a_padded_batch_gives_the_same_logits_and_gradients(self):
        import transformers

        sizes = {"vocab_size": 30, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 4}
        sizes |= {"intermediate_size": 24, "bos_token_id": 0, "eos_token_id": 0}
        makers = [lambda: transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes))]
        makers += [lambda: transformers.LlamaForCausalLM(transformers.LlamaConfig(num_key_value_heads=2, **sizes))]
        makers += [lambda: transformers.BertForMaskedLM(transformers.BertConfig(**sizes))]
        tokens = torch.randint(30, (2, 6), generator=torch.Generator().manual_seed(0)).to(DEVICE)
        padding = (torch.arange(6) < torch.tensor([[6], [4]])).to(DEVICE)
        for make, mask in itertools.product(makers, (None, padding)):
            ours, theirs = (model.float().eval().to(DEVICE) for model in pair(make))
            with self.subTest(model=type(ours).__name__, padded=mask is not None):
                left = {type(module).__name__ for module in T.unconverted(ours).values()}
                self.assertLessEqual(left, {"Embedding", "LlamaRotaryEmbedding"})
                found, exact = (model(tokens, attention_mask=mask, labels=tokens) for model in (ours, theirs))
                self.assert_close(found.logits, exact.logits)
                for result in (found, exact):
                    result.loss.backward()
                for parameter, reference in zip(ours.parameters(), theirs.parameters()):
                    self.assert_close(parameter.grad, reference.grad)
                if "Llama" not in type(ours).__name__:  # Its rotary angles are a product of PyTorch's.
                    self.assert_runs_on_tierdnn(lambda: ours(tokens, attention_mask=mask))

    def test_generation_with_its_cache(self):
        import transformers

        config = transformers.GPT2Config(
            vocab_size=30, n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=None
        )
        models = (model.float().eval().to(DEVICE) for model in pair(lambda: transformers.GPT2LMHeadModel(config)))
        prompt, options = torch.tensor([[1, 2, 3]], device=DEVICE), {"output_logits": True, "max_new_tokens": 4}
        found, exact = (model.generate(prompt, return_dict_in_generate=True, **options) for model in models)
        self.assert_close(torch.cat(found.logits), torch.cat(exact.logits))


@unittest.skipUnless(ON_GPU, "it needs a GPU")
class OnGpu(TestCase):
    def test_every_function_under_torch_compile(self):
        calls = list(usual_calls())
        inputs = [x for _, given in calls for x in given]

        def total():
            return sum(function(*given).square().sum() for function, given in calls)

        found, exact = (torch.autograd.grad(f(), inputs) for f in (torch.compile(total, fullgraph=True), total))
        for pair_of_gradients in zip(found, exact):
            self.assert_close(*pair_of_gradients)

    def test_every_function_in_a_cuda_graph(self):
        for function, inputs in usual_calls():
            graphed = torch.cuda.make_graphed_callables(function, tuple(x.detach().requires_grad_() for x in inputs))
            fresh = [torch.randn_like(x).requires_grad_() for x in inputs]
            found, exact = (torch.autograd.grad(f(*fresh).square().sum(), fresh) for f in (graphed, function))
            for pair_of_gradients in zip(found, exact):
                self.assert_close(*pair_of_gradients)

    def test_each_replay_of_attention_draws_a_new_mask_for_both_passes(self):
        q, k, dy = (torch.randn(2, 2, 64, 64, device=DEVICE, dtype=torch.bfloat16) for _ in range(3))
        identity = torch.eye(64).to(q).repeat(2, 2, 1, 1)

        def step():
            v = identity.detach().requires_grad_()  # So y is the probabilities themselves.
            y = T.attention(q, k, v, dropout=0.5)
            return y.detach(), torch.autograd.grad(y, v, dy)[0]

        step()
        graph, masks = torch.cuda.CUDAGraph(), []
        with torch.cuda.graph(graph):
            y, dv = step()
        for _ in range(2):
            graph.replay()
            masks.append(y == 0)
            self.assert_close(dv, y.double().mT @ dy.double())
        self.assertAlmostEqual((masks[0] == masks[1]).float().mean().item(), 0.5, delta=0.03)

    def test_tf32_follows_pytorchs_switch(self):
        a = torch.randn(256, 256, device=DEVICE)
        self.addCleanup(setattr, torch.backends.cuda.matmul, "allow_tf32", False)
        exact = a.double() @ a.double().T
        self.assert_close(T.matmul(a, a.T), exact)
        torch.backends.cuda.matmul.allow_tf32 = True
        self.assertGreater((T.matmul(a, a.T) - exact).abs().max().item(), 1e-2)
