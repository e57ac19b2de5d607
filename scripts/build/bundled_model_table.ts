// Takes the place of `src/model/catalogue/table.ts` in a bundle.
import type { ModelTable } from "../../src/model/catalogue/table.ts";
import { MODEL_TABLE_ASSET } from "./layout.ts";

// The script loader passes this in.
declare function readAsset(name: string): Uint8Array<ArrayBuffer>;

export function readModelTable(): Promise<ModelTable> {
  return Promise.try(() => JSON.parse(new TextDecoder().decode(readAsset(MODEL_TABLE_ASSET))));
}
