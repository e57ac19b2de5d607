import { archive } from "./archives.ts";
import type { Bug, Toolchain } from "./bug.ts";

const PERL: Toolchain = { language: "Perl", needs: "Perl 5 with prove", probe: "prove --version" };

export const PERL_BUGS: readonly Bug[] = [
  {
    name: "math-polygon",
    report:
      'polygon_centroid dies with "Illegal division by zero" for a polygon that is only a line between two points.',
    broken: archive(
      "bookworm",
      "libmath-polygon-perl",
      "1.10",
      "020d5f6e7ff3da17e485234dfb5e935528e6774d5760943d8765fab02bdfc2d7",
    ),
    fixed: archive(
      "trixie",
      "libmath-polygon-perl",
      "1.11",
      "14c117db44d42e09de60fd1918322d83bfb4b5474d1d767cf70c80fe78efa2d8",
    ),
    tests: ["t"],
    solution: ["lib"],
    command: "prove -l t",
    toolchain: PERL,
  },
];
