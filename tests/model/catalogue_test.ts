import assert from "node:assert/strict";
import { calcPrice } from "npm:@pydantic/genai-prices@0.1.13";
import { Budget } from "../../src/core/budget.ts";
import { PRICES_DATE } from "../../src/libs/model/prices.ts";
import { askLoadedWindow } from "../../src/model/catalogue/loaded_window.ts";
import { lookUpModel, pricesFor } from "../../src/model/catalogue/lookup.ts";

const GATEWAY = { baseUrl: "http://127.0.0.1:4000/v1" };

Deno.test("a request costs what the source package's own calculator says, in every tier", async () => {
  const cases = [
    ["https://api.anthropic.com/v1", "claude-sonnet-4-5-20250929"],
    ["https://api.anthropic.com/v1", "claude-sonnet-4-6"],
    ["https://api.openai.com/v1", "gpt-5.4"],
    ["https://api.openai.com/v1", "gpt-6-sol"],
    ["https://api.deepseek.com/v1", "deepseek-v4-pro"],
    ["https://generativelanguage.googleapis.com/v1beta/openai", "gemini-2.5-pro"],
    ["https://mine.openai.azure.com", "gpt-4o"],
    ["https://openrouter.ai/api/v1", "anthropic/claude-sonnet-4.5"],
    ["https://bedrock-runtime.us-east-1.amazonaws.com", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"],
  ];
  // This is a peak hour, whose prices the table holds.
  const timestamp = new Date(`${PRICES_DATE}T07:00:00Z`);
  for (const [baseUrl, model] of cases) {
    for (const promptTokens of [10_000, 200_000, 200_001, 300_000]) {
      const usage = { promptTokens, cachedTokens: 4000, cacheWriteTokens: 1000, completionTokens: 500 };
      const ours = new Budget(undefined).price(usage, pricesFor(await lookUpModel({ baseUrl }, model), promptTokens));
      const theirs = calcPrice(
        { input_tokens: promptTokens, cache_read_tokens: 4000, cache_write_tokens: 1000, output_tokens: 500 },
        model,
        { providerApiUrl: baseUrl, timestamp },
      ).total_price;
      assert.ok(Math.abs(ours - theirs) < 1e-8, `${model}, ${promptTokens}: ${ours} is not ${theirs}`);
    }
  }
});

Deno.test("an unknown endpoint is a gateway for closed models, and hosts open ones at no known price", async () => {
  for (const model of ["gpt-4o", "GPT-4o", "openai/gpt-4o"]) {
    assert.equal((await lookUpModel(GATEWAY, model))?.window, 128_000, model);
  }
  for (const model of ["gpt-oss-120b", "deepseek-v4-pro", "gemma-3", "mistral-small", "my-model"]) {
    assert.equal(await lookUpModel(GATEWAY, model), undefined, model);
  }
  assert.equal((await lookUpModel({ ...GATEWAY, provider: "DEEPSEEK" }, "deepseek-v4-pro")).window, 1_000_000);
});

Deno.test("the loaded window is read from each kind of server, and for the right model", async () => {
  const ollama = { models: [{ name: "other:7b", context_length: 1 }, { name: "mine:latest", context_length: 4096 }] };
  const cases = [
    ["api/ps", ollama, 4096, true],
    ["api/v0/models", { data: [{ id: "other" }, { id: "mine", loaded_context_length: 8192 }] }, 8192, true],
    ["v1/models", { data: [{ id: "a.gguf", meta: { n_ctx: 2048, n_ctx_train: 8192 } }] }, 2048, false],
    ["v1/models", { data: [{ id: "mine", max_model_len: 32_768 }] }, 32_768, false],
  ];
  for (const [served, body, tokens, dropsInput] of cases) {
    const window = await askLoadedWindow("mine", (path) => Promise.resolve(path === served ? body : undefined));
    assert.deepEqual(window, { tokens, source: "server", dropsInput });
  }
  assert.equal(await askLoadedWindow("absent", () => Promise.resolve(ollama)), undefined);
});
