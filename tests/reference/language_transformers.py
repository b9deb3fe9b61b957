"""Writes two tiny random language models, and what Hugging Face transformers makes of them.

    python tests/reference/language_transformers.py crates/neural/tests/fixtures

It also records the logits of the real SmolLM2-135M for one prompt. It needs torch and transformers.
"""

import json
import sys
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

PROMPT = "kernel gemm_kernel, N 1024, bx 32, by 8, measured exec time:"
ANSWER = " 0.375\n"
REAL = "HuggingFaceTB/SmolLM2-135M"
SIZES = {
    "hidden_size": 16,
    "intermediate_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
}
# A first context this short puts the four frequencies in all three of Llama 3's bands.
LLAMA3 = {
    "rope_type": "llama3",
    "rope_theta": 100.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}


def tokenizer():
    made = Tokenizer(models.BPE())
    made.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Digits(individual_digits=True),
            pre_tokenizers.ByteLevel(add_prefix_space=False),
        ]
    )
    made.decoder = decoders.ByteLevel()
    alphabet = list("abcdefghijklmnopqrstuvwxyz0123456789._ĠĊ")
    text = [
        PROMPT,
        " dimensionality compute intensity global reads writes",
        " arithmetic memory loop ops has shared",
    ]
    made.train_from_iterator(text, trainers.BpeTrainer(vocab_size=128, initial_alphabet=alphabet))
    return made


def tiny(config, words, folder):
    model = transformers.AutoModelForCausalLM.from_config(config)
    # As made, biases are 0 and gains are 1, which would hide a layer that ignored them.
    for name, weight in model.named_parameters():
        torch.nn.init.normal_(weight, mean=float("norm" in name), std=0.3)
    model.save_pretrained(folder)
    (folder / "generation_config.json").unlink()
    words.save(str(folder / "tokenizer.json"), pretty=False)

    tokens, prompt = (
        torch.tensor([words.encode(PROMPT + ANSWER).ids]),
        len(words.encode(PROMPT).ids),
    )
    labels = tokens.clone()
    labels[0, :prompt] = -100
    result = model(tokens, labels=labels)
    result.loss.backward()
    written = model.generate(tokens[:, :prompt], max_new_tokens=12, do_sample=False)[0, prompt:]
    expected = {name: weight.grad for name, weight in model.named_parameters()}
    expected |= {"logits": result.logits[0].detach(), "loss": result.loss.detach().reshape(1)}
    save_file(expected, folder / "expected.safetensors", {"answer": words.decode(written.tolist())})


def real(path):
    tokens = transformers.AutoTokenizer.from_pretrained(REAL)(PROMPT, return_tensors="pt").input_ids
    model = transformers.AutoModelForCausalLM.from_pretrained(REAL, dtype=torch.float32)
    logits, likeliest = model(tokens).logits[0].topk(3)
    rounded = [[round(logit, 4) for logit in row] for row in logits.tolist()]
    path.write_text(json.dumps([tokens[0].tolist(), likeliest.tolist(), rounded]) + "\n")


def main(out):
    torch.manual_seed(0)
    words = tokenizer()
    sizes = SIZES | {
        "vocab_size": words.get_vocab_size(),
        "bos_token_id": None,
        "eos_token_id": None,
    }
    tiny(
        transformers.LlamaConfig(**sizes, tie_word_embeddings=True, rope_parameters=LLAMA3),
        words,
        out / "llama",
    )
    tiny(transformers.Qwen2Config(**sizes, tie_word_embeddings=False), words, out / "qwen2")
    real(out / "smollm2-logits.json")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
