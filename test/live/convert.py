"""Turns SmolLM3's published weights into a GGUF file: convert.py SOURCE_FOLDER OUTPUT.

llama.cpp's own converter needs PyTorch and is not in its packages; for this one architecture, numpy is enough.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np

ARCHITECTURE = gguf.MODEL_ARCH.SMOLLM3
Type = gguf.GGMLQuantizationType


def add_shape(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer, config, tokenizer):
    tokens = {index: (text, gguf.TokenType.NORMAL) for text, index in tokenizer["model"]["vocab"].items()}
    for token in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        tokens[token["id"]] = (token["content"], kind)
    texts, kinds = zip(*(tokens[index] for index in range(config["vocab_size"])))
    merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]]

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def read_tensors(path):
    """Reads a safetensors file directly, because that library cannot give bfloat16 to numpy."""
    data = np.memmap(path, mode="r")
    body = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(bytes(data[8:body]))
    header.pop("__metadata__", None)
    for name, tensor in header.items():
        if tensor["dtype"] != "BF16":
            sys.exit(f"{name} is {tensor['dtype']}, and only BF16 is handled.")
        start, end = tensor["data_offsets"]
        upper_halves = np.asarray(data[body + start : body + end]).view(np.uint16)
        yield name, (upper_halves.astype(np.uint32) << 16).view(np.float32).reshape(tensor["shape"])


def interleave(weights, heads):
    """Rotary pairs lie half a head apart in the source, and side by side in llama.cpp."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def add_tensors(writer, config, source):
    names = gguf.get_tensor_name_map(ARCHITECTURE, config["num_hidden_layers"])
    for path in sorted(source.glob("*.safetensors")):
        for name, weights in read_tensors(path):
            if "q_proj" in name:
                weights = interleave(weights, config["num_attention_heads"])
            if "k_proj" in name:
                weights = interleave(weights, config["num_key_value_heads"])
            # conda-forge's llama.cpp is built without AVX, and there Q8_0 generates about three times as fast as Q4_0.
            kind = Type.F32 if weights.ndim == 1 else Type.Q8_0
            writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)


def convert(source, output):
    config = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, gguf.MODEL_ARCH_NAMES[ARCHITECTURE])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    add_shape(writer, config)
    add_tokenizer(writer, config, json.loads((source / "tokenizer.json").read_bytes()))
    add_tensors(writer, config, source)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
