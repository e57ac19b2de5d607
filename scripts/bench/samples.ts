/** The figures of one checked run. */
export type Sample = {
  wallMs: number;
  /** The resident size of the largest process, or in a watched run of all processes together. */
  peakMb: number;
  /** The processor time of the program, and of the processes that it waited for. */
  cpuMs: number;
  /** The processor time of the benchmark itself, which serves the model's replies and reads the output. */
  harnessMs: number;
  /** The usual time from one request to the next. */
  stepMs?: number;
  /** The time of a step's work when it is done with no agent. */
  bareMs?: number;
  /** The peak of all its processes in each tenth of a long run. */
  tenthsMb?: number[];
};

/** The runs of one thing, or the reason why they do not count. */
export type Series = { samples: Sample[]; error?: string };

export function median(values: readonly number[]): number | undefined {
  const sorted = values.toSorted((one, other) => one - other);
  const middle = (sorted.length - 1) / 2;
  return sorted.length === 0 ? undefined : (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
}

/** The median of each figure. A series with a failed run has none. */
export function mediansOf({ samples, error }: Series): Partial<Sample> {
  if (error) return {};
  const of = (figure: keyof Sample) => median(samples.flatMap((sample) => sample[figure] ?? []));
  return {
    wallMs: of("wallMs"),
    peakMb: of("peakMb"),
    stepMs: of("stepMs"),
    cpuMs: of("cpuMs"),
    harnessMs: of("harnessMs"),
    bareMs: of("bareMs"),
  };
}

export function ratio(value: number | undefined, base: number | undefined): number | undefined {
  return value === undefined || base === undefined ? undefined : value / base;
}
