// Reads the OTEL_* variables that every run looks at. It loads no OpenTelemetry code.
import type { Environment } from "../base/json.ts";

/** Whether the variables ask for traces over OTLP. */
export function wantsTelemetry(environment: Environment): boolean {
  if (environment.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true") return false;
  const exporters = environment.OTEL_TRACES_EXPORTER?.trim().toLowerCase();
  return exporters ? exporters.split(/\s*,\s*/).includes("otlp") : otlpVariable(environment, "ENDPOINT") !== undefined;
}

/** An exporter's setting. The variable for traces wins over the one for all signals, and a blank one is unset. */
export function otlpVariable(environment: Environment, setting: string): { name: string; value: string } | undefined {
  for (const name of [`OTEL_EXPORTER_OTLP_TRACES_${setting}`, `OTEL_EXPORTER_OTLP_${setting}`]) {
    const value = environment[name]?.trim();
    if (value) return { name, value };
  }
}
