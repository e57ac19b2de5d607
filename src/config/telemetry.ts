// What every run needs to know of the OTEL_* variables. It loads no OpenTelemetry code.
import type { Environment } from "../base/json.ts";
import { percentDecoded } from "../base/text.ts";
import { withoutScheme } from "../policy/secrets/values.ts";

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

/** Whether a variable holds an exporter's headers, which are its credentials. */
export function holdsExporterHeaders(name: string): boolean {
  return /^OTEL_EXPORTER_OTLP_(\w+_)?HEADERS$/i.test(name);
}

/** The credentials in such a variable, as they are written and as they are sent, without a word such as `Bearer`. */
export function exporterSecrets(headers: string): string[] {
  return headers.split(",").flatMap((entry) => {
    const written = withoutScheme(entry.slice(entry.indexOf("=") + 1));
    return [written, percentDecoded(written)];
  });
}
