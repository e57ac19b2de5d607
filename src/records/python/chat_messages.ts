import type { JsonObject } from "../../base/json.ts";
import { type Image, type Message, reminder } from "../../core/messages.ts";
import * as z from "../../libs/zod.ts";

const partSchema = z.object({ text: z.optional(z.string()), image_url: z.optional(z.object({ url: z.string() })) });

/** A Chat Completions message, as the Python Agentao stored it in sessions and replays. */
export const chatMessageSchema = z.looseObject({
  role: z.enum(["system", "user", "assistant", "tool"]),
  content: z.nullish(z.union([z.string(), z.array(partSchema)])),
  tool_calls: z.nullish(z.array(z.looseObject({
    id: z.string(),
    type: z.optional(z.string()),
    function: z.object({ name: z.string(), arguments: z.string() }),
  }))),
  tool_call_id: z.optional(z.string()),
  name: z.nullish(z.string()),
});

export function fromChatMessage(stored: z.infer<typeof chatMessageSchema>): Message {
  const { role, content, tool_calls, tool_call_id, name, ...others } = stored;
  const parts = typeof content === "string" ? [{ text: content }] : content ?? [];
  const text = parts.flatMap((part) => part.text ?? []).join("\n");
  switch (role) {
    // Stored system messages are compaction summaries. Our system prompt is fixed, so they become reminders.
    case "system":
      return { role: "user", content: reminder(text) };
    case "user": {
      const images = parts.flatMap((part) => inlineImage(part.image_url?.url ?? ""));
      return { role, content: text, ...images.length > 0 && { images } };
    }
    case "assistant": {
      const toolCalls = (tool_calls ?? []).map(({ id, type: _, function: call, ...rest }) => ({
        id,
        ...call,
        ...asProviderData(rest),
      }));
      return { role, content: text, toolCalls, ...asProviderData(others, "chat") };
    }
    case "tool":
      return { role, toolCallId: tool_call_id ?? "", name: name ?? "", content: text };
  }
}

function inlineImage(url: string): Image[] {
  const [prefix, mimeType] = /^data:([\w/+.-]+);base64,/.exec(url) ?? [];
  return prefix && mimeType ? [{ data: url.slice(prefix.length), mimeType }] : [];
}

/** Keys that we do not know, such as reasoning and signatures, are kept, to be sent back to the server. */
function asProviderData(keys: Record<string, unknown>, api?: string): { providerData?: JsonObject } {
  if (Object.keys(keys).length === 0) return {};
  return { providerData: (api ? { [api]: keys } : keys) as JsonObject };
}
