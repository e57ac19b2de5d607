import type { Environment } from "../../base/json.ts";
import { VERSION } from "../../base/version.ts";
import type { Warn } from "../../base/warnings.ts";
import { messageOf } from "../../core/errors.ts";
import type { EventListener } from "../../core/event_stream.ts";
import * as otel from "../../libs/opentelemetry.ts";
import type { ModelEndpoint } from "./attributes.ts";
import { createExporter } from "./exporter.ts";
import { telemetrySettings } from "./settings.ts";
import { Spans } from "./spans.ts";

/** One agent's traces. `close` sends what is left. */
export type Telemetry = { listener: EventListener; close(): Promise<void> };

/** How long closing waits for the collector. With the rest of an exit, that stays under two seconds. */
const CLOSING_MS = 1500;

/** Starts tracing as the `OTEL_*` variables configure it. A problem with tracing is only ever a warning. */
export function startTelemetry(
  environment: Environment,
  warn: Warn,
  model: () => ModelEndpoint,
): Telemetry | undefined {
  let settings;
  try {
    settings = telemetrySettings(environment);
  } catch (error) {
    warn(`No traces are sent: ${messageOf(error)}`);
    return undefined;
  }
  const exporter = createExporter(settings.destination, (reason) => warn(`Some traces were not sent: ${reason}`));
  // The provider is never registered, so that it is this agent's alone and a host's own tracing is left as it is.
  const provider = new otel.TracerProvider({
    resource: otel.defaultResource().merge(otel.resourceFromAttributes(settings.resource)),
    sampler: settings.sampler,
    spanLimits: { attributeValueLengthLimit: settings.maxAttributeChars },
    spanProcessors: [new otel.BatchSpanProcessor({ exporter, scheduledDelayMillis: settings.batchDelayMs })],
  });
  const spans = new Spans(provider.getTracer("agentao", VERSION), { ...settings, model });
  return {
    listener: (event) => spans.record(event),
    async close() {
      const deadline = setTimeout(() => exporter.giveUp(), CLOSING_MS);
      spans.endAll();
      await provider.shutdown();
      clearTimeout(deadline);
    },
  };
}
