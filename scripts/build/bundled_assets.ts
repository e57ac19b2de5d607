// Takes the place of `src/libs/assets.ts` in a bundle.
import { CELL_FILE, RIPGREP_ASSET, SUPERVISOR_FILE, TEMPLATE_ENGINE_ASSET } from "./layout.ts";

// The script loader passes these in.
declare const bundleUrl: string;
declare function readAsset(name: string): Uint8Array<ArrayBuffer>;

export const cellWorkerUrl: URL = new URL(CELL_FILE, bundleUrl);
export const supervisorWorkerUrl: URL = new URL(SUPERVISOR_FILE, bundleUrl);

export function readRipgrep(): Promise<Uint8Array> {
  return Promise.try(readAsset, RIPGREP_ASSET);
}

export function readTemplateEngine(): Uint8Array<ArrayBuffer> {
  return readAsset(TEMPLATE_ENGINE_ASSET);
}
