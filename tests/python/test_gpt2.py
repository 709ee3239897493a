"""examples/gpt2.py against Hugging Face's GPT-2, on each tier."""

import contextlib
import importlib.util
import io
import pathlib
import runpy
import tempfile
import types
import unittest
from unittest import mock

import torch
from support import DEVICE, FULL, ON_GPU, TestCase
from test_transformer import Recorder

import tierdnn

if not importlib.util.find_spec("transformers"):
    raise unittest.SkipTest("it needs transformers")

import tokenizers
import transformers

gpt2 = types.SimpleNamespace(**runpy.run_path(str(pathlib.Path(__file__).parents[2] / "examples/gpt2.py")))
transformers.logging.disable_progress_bar()


def printed_by(*arguments):
    with mock.patch("sys.argv", ["gpt2.py", *map(str, arguments)]), contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            gpt2.main()
        finally:
            tierdnn.set_defaults()
    return output.getvalue()


def error_of(found, exact):
    """As a share of the largest value."""
    return ((found.to(exact) - exact).abs().max() / exact.abs().max()).item()


class AgainstHuggingFace:
    """The reference runs in double precision. A subclass has a `folder`, a `prompt` and a `count` of tokens to add."""

    TOLERANCE = 2e-5  # Some hundred roundings of a float, over all the layers.

    def test_logits_text_and_gradients_on_each_tier(self):
        theirs = transformers.GPT2LMHeadModel.from_pretrained(self.folder, dtype=torch.float64).eval().to(DEVICE)
        prompt = torch.tensor([self.prompt], device=DEVICE)
        tokens = theirs.generate(prompt, max_new_tokens=self.count, do_sample=False, pad_token_id=0)
        logits = theirs(tokens[:, :-1]).logits
        loss = torch.nn.functional.cross_entropy(logits[0], tokens[0, 1:])
        loss.backward()
        exact = {name: weight.grad for name, weight in theirs.transformer.named_parameters()}
        ours = gpt2.GPT2(self.folder, DEVICE)
        weights = [ours.weights[name].requires_grad_() for name in exact]
        for tier in (0, 1, 2):
            with self.subTest(tier=tier), tierdnn.tier(tier):
                # Each step's logits come through the cache.
                steps, find = [], gpt2.GPT2.logits
                with mock.patch.object(ours, "logits", lambda x: steps.append(find(ours, x)) or steps[-1]):
                    self.assertEqual(self.prompt + list(ours.generate(self.prompt, self.count)), tokens[0].tolist())
                    our_loss = ours.loss(tokens)
                errors = {
                    "cached logits": error_of(torch.stack(steps[:-1]), logits[0, len(self.prompt) - 1 :]),
                    "logits": error_of(steps[-1], logits),
                    "loss": error_of(our_loss, loss),
                    "gradients": max(map(error_of, torch.autograd.grad(our_loss, weights), exact.values())),
                }
                print(type(self).__name__, f"tier {tier}:", *(f"{name} {error:.1e}" for name, error in errors.items()))
                self.assertTrue(all(error < self.TOLERANCE for error in errors.values()), errors)


class Seeded(AgainstHuggingFace, TestCase):
    """It is tiny, except on a GPU, where it has distilgpt2's sizes."""

    prompt, count = [5, 9, 2, 7], 4

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = pathlib.Path(folder.name)
        sizes = {"n_layer": 6} if ON_GPU else {"vocab_size": 53, "n_embd": 32, "n_layer": 2, "n_head": 2}
        config = transformers.GPT2Config(n_positions=16, bos_token_id=None, eos_token_id=None, **sizes)
        torch.manual_seed(0)
        model = transformers.GPT2LMHeadModel(config)
        for weight in model.parameters():  # Biases start at 0, and the layers too small to matter.
            weight.data += torch.randn_like(weight) * config.n_embd**-0.5
        model.save_pretrained(cls.folder)
        words = tokenizers.models.WordLevel({f"w{token}": token for token in range(config.vocab_size)}, "w0")
        tokenizer = tokenizers.Tokenizer(words)
        tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
        tokenizer.save(str(cls.folder / "tokenizer.json"))

    def test_pytorch_only_moves_elements(self):
        model = gpt2.GPT2(self.folder, DEVICE)
        with Recorder() as recorder:
            model.loss(torch.tensor([self.prompt + list(model.generate(self.prompt, 2))], device=DEVICE))
        used = {op.name().removeprefix("aten::").split(".")[0] for op, _ in recorder.calls if op.namespace == "aten"}
        moves = {"index", "gather", "copy_", "_to_copy", "empty", "empty_strided", "full_like", "_local_scalar_dense"}
        self.assertLessEqual(used, moves | {"new_empty_strided", "promote_types"})

    def test_the_command(self):
        words = [f"w{token}" for token in gpt2.GPT2(self.folder).generate([5, 9], 3)]
        output = printed_by("w5 w9", "--model", self.folder, "--tokens", 3, "--tier", 1)
        self.assertEqual(output.split(), ["w5", "w9", *words])

    def test_refusals(self):
        for message, arguments in {
            "1 + 16 tokens, but the limit is 16": ["w1", "--tokens", 16, "--model", self.folder],
            "must not be empty": ["", "--model", self.folder],
            "it has no config.json": ["w1", "--model", pathlib.Path(__file__).parent],
        }.items():
            with self.assertRaises(SystemExit), contextlib.redirect_stderr(io.StringIO()) as errors:
                printed_by(*arguments)
            self.assertIn(message, errors.getvalue())


@unittest.skipUnless(FULL, "it downloads the weights, and takes minutes; ./run.sh test --full runs it")
class Pretrained(AgainstHuggingFace, TestCase):
    count = 2

    @classmethod
    def setUpClass(cls):
        cls.folder = gpt2.find("distilbert/distilgpt2")
        cls.prompt = tokenizers.Tokenizer.from_file(str(cls.folder / "tokenizer.json")).encode("New York").ids
