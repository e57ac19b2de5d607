// Despite its name, `waitForUpdate` gives the data that the package was published with, and downloads nothing.
export { waitForUpdate as readProviders } from "npm:@pydantic/genai-prices@0.1.13";
export type { MatchLogic, ModelInfo, ModelPrice } from "npm:@pydantic/genai-prices@0.1.13";

/** The day on which that version was published. Change it together with the version. */
export const PRICES_DATE = "2026-10-15";
