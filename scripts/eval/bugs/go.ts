import { archive } from "./archives.ts";
import type { Bug, Toolchain } from "./bug.ts";

const GO: Toolchain = { language: "Go", needs: "Go 1.19 or later", probe: "go version" };

export const GO_BUGS: readonly Bug[] = [
  {
    name: "go-humanize",
    report:
      'SIWithDigits(200, 0, "U") gives "2 U", and FtoaWithDigits(20, 0) gives "2". Also, the SI prefixes of 2022 ' +
      "(ronna, quetta, ronto and quecto) are unknown, for big byte sizes too.",
    broken: archive(
      "bookworm",
      "golang-github-dustin-go-humanize",
      "1.0.0",
      "e4540bd50ac855143b4f2e509313079c50cf5d8774f09cc10dbca5ae9803d8ba",
    ),
    fixed: archive(
      "trixie",
      "golang-github-dustin-go-humanize",
      "1.0.1",
      "ac3a0d8d0eef07c75d12eddce775a8e8306dfb9783a45312597c34ff643793d8",
    ),
    // The broken release is no module yet.
    tests: ["**/*_test.go", "go.mod"],
    solution: ["*.go"],
    command: "go test ./...",
    toolchain: GO,
  },
  {
    name: "gorilla-mux",
    report:
      "We have a POST route and a GET route for /api, and the GET route requires a numeric `time` in the query. " +
      "GET /api?time=-4 is answered with 405 Method Not Allowed, and should get 404. Also, a Route cannot list the " +
      "names of its variables; the tests expect GetVarNames for that.",
    broken: archive(
      "bookworm",
      "golang-github-gorilla-mux",
      "1.8.0",
      "ea2639259d2ce6f402636655e91eb93ba69c139e3cbf80b044ee393ada53757b",
    ),
    fixed: archive(
      "trixie",
      "golang-github-gorilla-mux",
      "1.8.1",
      "c2a09e78d1886abb2d291b472eba3ac9185acb35234c1f5616669664ba893d6d",
    ),
    tests: ["*_test.go"],
    solution: ["*.go"],
    command: "go test ./...",
    toolchain: GO,
  },
];
