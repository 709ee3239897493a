"""Continues a text with GPT-2, on any of TierDNN's tiers, with or without a GPU.

    pip install torch huggingface_hub safetensors tokenizers
    python gpt2.py "The capital of France is" --tokens 8 --tier 1

PyTorch holds the tensors and records the backward pass. Every product, sum, norm and softmax below is TierDNN's.
"""

import argparse
import json
import pathlib
from collections.abc import Iterator

import huggingface_hub
import safetensors.torch
import tokenizers
import torch
from torch import Tensor

import tierdnn
import tierdnn.torch as T

FILES = ["config.json", "model.safetensors", "tokenizer.json"]
# Variants of GPT-2 change these, and would need other code.
USUAL = {
    "model_type": "gpt2",
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
    "tie_word_embeddings": True,
}


# [cache]
class Cache:
    """The keys and values of the tokens so far. No later token changes them, so each is computed once."""

    def __init__(self, model: "GPT2", batch: int, tokens: int) -> None:
        self.rows = torch.empty(model.layers, 2, batch, model.heads, tokens, model.width, device=model.device)
        self.length = 0

    def append(self, layer: int, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """Stores the new tokens' rows, and returns those of all tokens."""
        keys, values = self.rows[layer, :, :, :, : self.length + k.shape[2]]
        keys[:, :, self.length :], values[:, :, self.length :] = k, v
        return keys, values
        # [cache]


class GPT2:
    def __init__(self, folder: pathlib.Path, device: str = "cpu") -> None:
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        for name, usual in USUAL.items():
            if config.get(name, usual) != usual:
                raise ValueError(f"the model's {name} is {config[name]!r}, but must be {usual!r}")
        self.layers, self.heads, self.width = config["n_layer"], config["n_head"], config["n_embd"] // config["n_head"]
        self.positions, self.epsilon = config["n_positions"], config["layer_norm_epsilon"]
        self.end_of_text, self.device = config.get("eos_token_id"), device
        stored = safetensors.torch.load_file(folder / "model.safetensors", device)
        # The file's own bytes may be unaligned, and every call would then copy them.
        self.weights = {name.removeprefix("transformer."): weight.float().clone() for name, weight in stored.items()}

    # [layers]
    def norm(self, name: str, x: Tensor) -> Tensor:
        return T.layer_norm(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"], self.epsilon)

    def linear(self, name: str, x: Tensor, gelu: bool = False, residual: Tensor | None = None) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return T.matmul(x, weight, bias, "gelu_tanh" if gelu else None, residual)
        # [layers]

    # [block]
    def block(self, layer: int, x: Tensor, cache: Cache | None) -> Tensor:
        """x is batch x tokens x channels. Attention mixes the tokens, and then two linear layers mix the channels."""
        qkv = self.linear(f"h.{layer}.attn.c_attn", self.norm(f"h.{layer}.ln_1", x))
        q, k, v = qkv.unflatten(2, (3, self.heads, self.width)).permute(2, 0, 3, 1, 4)  # batch x heads x tokens x width
        if cache:
            k, v = cache.append(layer, k, v)
        mixed = T.attention(q, k, v, causal=True).transpose(1, 2).flatten(2)
        x = self.linear(f"h.{layer}.attn.c_proj", mixed, residual=x)

        wide = self.linear(f"h.{layer}.mlp.c_fc", self.norm(f"h.{layer}.ln_2", x), gelu=True)
        return self.linear(f"h.{layer}.mlp.c_proj", wide, residual=x)
        # [block]

    # [model]
    def read(self, tokens: Tensor, cache: Cache | None = None) -> Tensor:
        """A vector for each of batch x tokens, which follow those in the cache."""
        first = cache.length if cache else 0
        end = first + tokens.shape[1]
        x = T.add(self.weights["wte.weight"][tokens], self.weights["wpe.weight"][first:end])
        for layer in range(self.layers):
            x = self.block(layer, x, cache)
        if cache:
            cache.length = end
        return self.norm("ln_f", x)

    def logits(self, x: Tensor) -> Tensor:
        """Each token's score for coming next: the dot product of its embedding with x."""
        return T.matmul(x, self.weights["wte.weight"].T)
        # [model]

    # [loss]
    def loss(self, tokens: Tensor) -> Tensor:
        """The mean of -log p(token), each given those before it."""
        log_p = T.log_softmax(self.logits(self.read(tokens[:, :-1])), -1)
        picked = log_p.gather(-1, tokens[:, 1:, None]).view(1, -1)
        return T.matmul(picked, torch.full_like(picked.T, -1 / picked.numel())).squeeze()
        # [loss]

    # [generate]
    def generate(self, prompt: list[int], count: int) -> Iterator[int]:
        """Up to `count` more tokens, each the likeliest. The prompt is read at once, and then one token at a time."""
        if not prompt or count < 0:
            raise ValueError("the prompt must not be empty, nor the number of tokens negative")
        if len(prompt) + count > self.positions:
            raise ValueError(f"the text would have {len(prompt)} + {count} tokens, but the limit is {self.positions}")
        cache, unread = Cache(self, 1, len(prompt) + count), prompt
        for _ in range(count):
            with torch.no_grad():
                last = self.read(torch.tensor([unread], device=self.device), cache)[0, -1]
                token = int(tierdnn.reduce_with_indices(self.logits(last), "max")[1])
            yield token
            if token == self.end_of_text:
                return
            unread = [token]
            # [generate]


def find(model: str) -> pathlib.Path:
    """A folder of that name, or else the hub's copy."""
    if pathlib.Path(model).is_dir():
        return pathlib.Path(model)
    return pathlib.Path(huggingface_hub.snapshot_download(model, allow_patterns=FILES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=8, help="how many to add (default: 8)")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a GPT-2 on the hub, or a folder with one")
    parser.add_argument("--tier", type=int, choices=range(3), help="default: 2 with a GPU, and 0 without")
    arguments = parser.parse_args()

    tierdnn.set_defaults(tier=arguments.tier)
    on_gpu = tierdnn.current_tier() > 0 and tierdnn.current_device() == "gpu" and torch.cuda.is_available()
    try:
        folder = find(arguments.model)
        if missing := [name for name in FILES if not (folder / name).exists()]:
            raise ValueError(f"it has no {' or '.join(missing)}")
        model = GPT2(folder, "cuda" if on_gpu else "cpu")
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    except (OSError, ValueError) as error:
        parser.error(f"cannot load {arguments.model}, as a folder or from the hub: {error}")
    prompt = tokenizer.encode(arguments.prompt).ids
    try:
        print(tokenizer.decode(prompt + list(model.generate(prompt, arguments.tokens))))
    except ValueError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
