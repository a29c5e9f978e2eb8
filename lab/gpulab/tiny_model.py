"""tiny_model.py FILE: writes a llama of five layers with random weights, under a megabyte in all."""

import sys

import gguf
import numpy

WIDTH, INNER, BLOCKS = 64, 128, 4
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]

writer = gguf.GGUFWriter(sys.argv[1], "llama")
writer.add_context_length(1 << 20)
writer.add_embedding_length(WIDTH)
writer.add_block_count(BLOCKS)
writer.add_feed_forward_length(INNER)
writer.add_head_count(1)
writer.add_head_count_kv(1)
writer.add_layer_norm_rms_eps(1e-5)
writer.add_rope_dimension_count(WIDTH)
writer.add_file_type(0)
writer.add_tokenizer_model("llama")
writer.add_token_list(TOKENS)
writer.add_token_scores([0.0] * len(TOKENS))
writer.add_token_types([2, 3, 3] + [6] * 256)

shapes: dict[str, tuple[int, ...]] = {"token_embd": (len(TOKENS), WIDTH), "output": (len(TOKENS), WIDTH)}
shapes["output_norm"] = (WIDTH,)
for block in range(BLOCKS):
    shapes |= {f"blk.{block}.{name}_norm": (WIDTH,) for name in ("attn", "ffn")}
    shapes |= {f"blk.{block}.attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")}
    shapes |= {f"blk.{block}.ffn_{name}": (INNER, WIDTH) for name in ("gate", "up")}
    shapes[f"blk.{block}.ffn_down"] = (WIDTH, INNER)
random = numpy.random.default_rng(0)
for name, shape in shapes.items():
    writer.add_tensor(f"{name}.weight", (random.standard_normal(shape) * 0.02).astype("f4"))
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
