/** The files that show which tool a project is built with. In each row, the first that is present decides. */
const TOOLCHAINS = [
  { "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun", "package.json": "npm" },
  { "deno.json": "deno", "deno.jsonc": "deno" },
  {
    "uv.lock": "uv",
    "poetry.lock": "poetry",
    "pyproject.toml": "Python",
    "setup.py": "Python",
    "requirements.txt": "Python",
  },
  { "Cargo.toml": "cargo" },
  { "go.mod": "go" },
  { mvnw: "./mvnw", "pom.xml": "mvn" },
  { gradlew: "./gradlew", "build.gradle": "gradle", "build.gradle.kts": "gradle" },
  { Gemfile: "bundle" },
  { "composer.json": "composer" },
  { "CMakeLists.txt": "cmake" },
  { GNUmakefile: "make", makefile: "make", Makefile: "make" },
] as const;

type ValueOf<Row> = Row extends unknown ? Row[keyof Row] : never;

export type Toolchain = ValueOf<typeof TOOLCHAINS[number]>;

/** The tools that a folder with these entries is built with: at most one for each language. */
export function findToolchains(names: ReadonlySet<string>): Toolchain[] {
  return TOOLCHAINS.flatMap((row) => Object.entries<Toolchain>(row).find(([file]) => names.has(file))?.[1] ?? []);
}
