import assert from "node:assert/strict";
import { replyAttributes } from "../../src/extensions/telemetry/attributes.ts";

Deno.test("a span names the model that answered, or else the one that was asked", () => {
  const answeredBy = (event) => replyAttributes(event)["gen_ai.response.model"];
  assert.equal(answeredBy({ model: "my-deployment", response_model: "gpt-4o-2024-11-20" }), "gpt-4o-2024-11-20");
  assert.equal(answeredBy({ model: "my-deployment" }), "my-deployment");
});
