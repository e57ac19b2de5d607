import * as z from "../../libs/zod.ts";

/** From the most to the least serious. */
export const SEVERITIES = ["error", "warning", "note"] as const;

const lineNumber = z.int().check(z.gte(1));

const findingSchema = z.object({
  /** From the top of the repository. */
  path: z.string(),
  /** In the file as it is after the change. */
  line: lineNumber,
  end_line: z.optional(lineNumber),
  severity: z.enum(SEVERITIES),
  message: z.string(),
  /** The text that should replace the lines from `line` to `end_line`. */
  suggestion: z.optional(z.string()),
});

/** The `output` of a review. */
export const reviewSchema = z.object({ summary: z.string(), findings: z.array(findingSchema) });

export type Finding = z.infer<typeof findingSchema>;
export type Review = z.infer<typeof reviewSchema>;
