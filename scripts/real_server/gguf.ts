// llama.cpp reads GGUF, and the model's makers publish it as safetensors. The usual converter needs PyTorch, which is
// a large install, while for two plain architectures in one number format the job is mostly renaming.
import { Buffer } from "node:buffer";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import { arrayBuffer } from "node:stream/consumers";

/** The files that {@linkcode convertToGguf} reads beside the weights. */
export const DESCRIPTION_FILES = ["config.json", "tokenizer.json"];

const ALIGNMENT = 32;
const VALUE_TYPES = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const TENSOR_TYPES = { float32: 0, bfloat16: 30 };
const TOKEN_TYPES = { normal: 1, control: 3, added: 4 };
const TENSOR_NAMES = Object.entries({
  "model.embed_tokens": "token_embd",
  "model.norm": "output_norm",
  "model.layers": "blk",
  "input_layernorm": "attn_norm",
  "post_attention_layernorm": "ffn_norm",
  "self_attn.q_proj": "attn_q",
  "self_attn.k_proj": "attn_k",
  "self_attn.v_proj": "attn_v",
  "self_attn.o_proj": "attn_output",
  "mlp.gate_proj": "ffn_gate",
  "mlp.up_proj": "ffn_up",
  "mlp.down_proj": "ffn_down",
});

type StoredTensor = { dtype: string; shape: number[]; data_offsets: [number, number] };
type Tensor = { name: string; shape: number[]; file: string; start: number; bytes: number; isNorm: boolean };
type Tokenizer = {
  model: { vocab: Record<string, number>; merges: (string | string[])[] };
  added_tokens: { id: number; content: string; special: boolean }[];
};

const bytesOf = (view: ArrayBufferView) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
const uint32 = (value: number) => bytesOf(Uint32Array.of(value));
const uint64 = (value: number) => bytesOf(BigUint64Array.of(BigInt(value)));
const string = (text: string) => Buffer.concat([uint64(Buffer.byteLength(text)), Buffer.from(text)]);
const aligned = (length: number) => Math.ceil(length / ALIGNMENT) * ALIGNMENT;
const padded = (bytes: Uint8Array) => Buffer.concat([bytes], aligned(bytes.length));

const typed = (type: keyof typeof VALUE_TYPES, value: Uint8Array) => Buffer.concat([uint32(VALUE_TYPES[type]), value]);
const whole = (value: number) => typed("uint32", uint32(value));
const real = (value: number) => typed("float32", bytesOf(Float32Array.of(value)));
const text = (value: string) => typed("string", string(value));
const list = (type: keyof typeof VALUE_TYPES, items: Uint8Array[]) =>
  typed("array", typed(type, Buffer.concat([uint64(items.length), ...items])));

/** Gives the files of a SmolLM2 or SmolLM3 model in `folder` as the pieces of one GGUF file. */
export async function* convertToGguf(folder: string, weightFiles: readonly string[]): AsyncGenerator<Uint8Array> {
  const config = JSON.parse(await Deno.readTextFile(join(folder, "config.json")));
  const { model, added_tokens }: Tokenizer = JSON.parse(await Deno.readTextFile(join(folder, "tokenizer.json")));
  const tokenIds = { ...model.vocab, ...Object.fromEntries(added_tokens.map(({ content, id }) => [content, id])) };
  const tokens = Object.entries(tokenIds).sort(([, one], [, other]) => one - other);
  const tokenTypes = new Map(added_tokens.map(({ id, special }) => [id, TOKEN_TYPES[special ? "control" : "added"]]));
  const architecture = config.model_type;
  const dimensions = Object.entries({
    "block_count": whole(config.num_hidden_layers),
    "context_length": whole(config.max_position_embeddings),
    "embedding_length": whole(config.hidden_size),
    "feed_forward_length": whole(config.intermediate_size),
    "attention.head_count": whole(config.num_attention_heads),
    "attention.head_count_kv": whole(config.num_key_value_heads),
    "attention.layer_norm_rms_epsilon": real(config.rms_norm_eps),
    "rope.freq_base": real(config.rope_theta),
  });
  const metadata = Object.entries({
    "general.architecture": text(architecture),
    ...Object.fromEntries(dimensions.map(([key, value]) => [`${architecture}.${key}`, value])),
    "tokenizer.ggml.model": text("gpt2"),
    "tokenizer.ggml.pre": text(architecture === "smollm3" ? "llama-bpe" : "smollm"),
    "tokenizer.ggml.tokens": list("string", tokens.map(([token]) => string(token))),
    "tokenizer.ggml.token_type": list(
      "int32",
      tokens.map(([, id]) => uint32(tokenTypes.get(id) ?? TOKEN_TYPES.normal)),
    ),
    "tokenizer.ggml.merges": list("string", model.merges.map((pair) => string([pair].flat().join(" ")))),
    "tokenizer.ggml.bos_token_id": whole(config.bos_token_id),
    "tokenizer.ggml.eos_token_id": whole(config.eos_token_id),
    "tokenizer.ggml.add_bos_token": typed("bool", Uint8Array.of(0)),
  });

  const tensors = (await Promise.all(weightFiles.map((file) => tensorsOf(join(folder, file))))).flat();
  const header = [Buffer.from("GGUF"), uint32(3), uint64(tensors.length), uint64(metadata.length)];
  header.push(...metadata.flatMap(([key, value]) => [string(key), value]));
  let offset = 0;
  for (const { name, shape, bytes, isNorm } of tensors) {
    const type = uint32(TENSOR_TYPES[isNorm ? "float32" : "bfloat16"]);
    header.push(string(name), uint32(shape.length), ...shape.toReversed().map(uint64), type, uint64(offset));
    offset += aligned(isNorm ? 2 * bytes : bytes);
  }
  yield padded(Buffer.concat(header));

  for (const { name, shape, file, start, bytes, isNorm } of tensors) {
    let values = new Uint16Array(await readPart(file, start, bytes));
    if (/attn_[qk]\./.test(name)) {
      values = interleaved(values, shape[1]!, config.hidden_size / config.num_attention_heads);
    }
    // llama.cpp wants the norms at full width, and a bfloat16 is the upper half of a float32.
    yield padded(bytesOf(isNorm ? Uint32Array.from(values, (value) => value << 16) : values));
  }
}

async function tensorsOf(file: string): Promise<Tensor[]> {
  const headerBytes = Number(new BigUint64Array(await readPart(file, 0, 8))[0]);
  const { __metadata__: _, ...stored }: Record<string, StoredTensor> = JSON.parse(
    new TextDecoder().decode(await readPart(file, 8, headerBytes)),
  );
  return Object.entries(stored).map(([storedName, { dtype, shape, data_offsets: [start, end] }]) => {
    if (dtype !== "BF16") throw new Error(`${storedName} holds ${dtype}, and only BF16 can be converted`);
    const name = TENSOR_NAMES.reduce((name, [from, to]) => name.replace(from, to), storedName);
    return { name, shape, file, start: 8 + headerBytes + start, bytes: end - start, isNorm: shape.length === 1 };
  });
}

function readPart(file: string, start: number, bytes: number): Promise<ArrayBuffer> {
  return arrayBuffer(createReadStream(file, { start, end: start + bytes - 1, highWaterMark: 1 << 22 }));
}

/** Transformers rotates the two halves of a head against each other, and llama.cpp neighbouring rows. */
function interleaved(values: Uint16Array, columns: number, headRows: number): Uint16Array<ArrayBuffer> {
  const result = new Uint16Array(values.length);
  for (let row = 0; row < values.length / columns; row++) {
    const inHead = row % headRows;
    const source = row - inHead + (inHead % 2) * (headRows / 2) + Math.floor(inHead / 2);
    result.set(values.subarray(source * columns, (source + 1) * columns), row * columns);
  }
  return result;
}
