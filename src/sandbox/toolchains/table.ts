// Where each toolchain keeps what it downloads, and how to give it a private, writable view of that.
import { join } from "node:path";
import type { Environment } from "../../base/json.ts";
import type { MirrorRules } from "./mirror.ts";

/** The user's folders that caches lie in by default. */
export type UserFolders = { home: string; cache: string; data: string; environment: Environment };

export type Cache = {
  /** Its place under `cache/` in the temp folder. */
  name: string;
  /** Where the user's own is. */
  original(user: UserFolders): string;
  /** The variables that send the tool to the private one. */
  redirect(path: string, user: UserFolders): Environment;
  /** How the private one shows the contents of the user's. Without it, it starts empty. */
  mirror?: MirrorRules;
  /** The commands that read it. Mirroring takes time, so it waits for one of them. */
  commands?: RegExp;
  /** Files by which any command in a project may read it, as `make` does by calling the compiler. */
  projectFiles?: readonly string[];
  /** Until it is needed, the user's own stays in place, where it serves for reading. */
  isMovedOnlyWhenNeeded?: true;
};

const GENERAL = "xdg";

/** The usual case: one variable names the cache. */
function named(variable: string, usual: (user: UserFolders) => string): Pick<Cache, "original" | "redirect"> {
  return { original: (user) => user.environment[variable] || usual(user), redirect: (path) => ({ [variable]: path }) };
}

function appended(name: string, option: string, { environment }: UserFolders): Environment {
  return { [name]: `${environment[name] ?? ""} ${option}`.trim() };
}

/** Matches a call of one of these programs with one of these subcommands. */
function calling(programs: string, subcommands: string): RegExp {
  return new RegExp(String.raw`(?<![\w.-])(${programs})\s([^;&|\n]{0,200}\s)?(${subcommands})(?![\w.:-])`);
}

export const PNPM_INSTALLS = calling(
  "pnpm",
  "add|dedupe|dlx|fetch|i|import|install|link|patch|patch-commit|prune|rebuild|remove|rm|un|uninstall|up|update|upgrade",
);
const PIP_INSTALLS = calling(String.raw`pip[\d.]*`, "install|download|wheel");

export const PNPM_STORE: Cache = {
  name: "pnpm",
  original: ({ environment: { pnpm_config_store_dir, npm_config_store_dir, PNPM_HOME }, data }) =>
    pnpm_config_store_dir || npm_config_store_dir || join(PNPM_HOME || join(data, "pnpm"), "store"),
  // pnpm would make hard links to our symlinks, from which no module finds its neighbours. Version 11 has a new prefix.
  redirect: (path) =>
    Object.fromEntries(["npm", "pnpm"].flatMap((prefix) => [
      [`${prefix}_config_store_dir`, path],
      [`${prefix}_config_package_import_method`, "clone-or-copy"],
    ])),
  mirror: { takes: /^v\d+$/, copies: /^v\d+\/index\.db/, skips: /^v\d+\/(projects|tmp)$/ },
  commands: PNPM_INSTALLS,
  // npm warns of these variables, so a project that does not use pnpm does not get them.
  isMovedOnlyWhenNeeded: true,
};

export const MAVEN_HOME: Cache = {
  name: "maven/.m2",
  original: ({ home }) => join(home, ".m2"),
  // Before 3.9, no variable moves the settings file. Moving Java's idea of the home folder moves the repository too.
  redirect: (path, user) => ({
    ...appended("MAVEN_OPTS", `-Duser.home=${join(path, "..")}`, user),
    MAVEN_USER_HOME: path,
  }),
  mirror: {
    takes: /^(repository|wrapper|toolchains\.xml|extensions\.xml|settings-security\.xml)$/,
    linksWhole: /^wrapper\/dists\/[^/]+\/[^/]+$/,
    copies: /(_remote\.repositories|\.lastUpdated|\.properties|maven-metadata[^/]*|-SNAPSHOT\/[^/]+)$/,
  },
  commands: /\bmvn[wd]?\b/,
  projectFiles: ["pom.xml"],
  isMovedOnlyWhenNeeded: true,
};

export const PYTHON_USER_BASE: Cache = {
  name: "python",
  ...named("PYTHONUSERBASE", ({ home }) => join(home, ".local")),
  redirect: (path, { environment }) => ({ PYTHONUSERBASE: path, PATH: `${join(path, "bin")}:${environment.PATH}` }),
  mirror: { takes: /^lib$/, linksWhole: /^lib\/[^/]+\/[^/]+\/[^/]+$/, skips: /^lib\/(?!python)/ },
  commands: PIP_INSTALLS,
  isMovedOnlyWhenNeeded: true,
};

export const CACHES: readonly Cache[] = [
  { name: GENERAL, ...named("XDG_CACHE_HOME", ({ cache }) => cache) },
  { name: "ccache", ...named("CCACHE_DIR", ({ cache }) => join(cache, "ccache")) },
  {
    name: "npm",
    ...named("npm_config_cache", ({ home, environment }) => environment.NPM_CONFIG_CACHE || join(home, ".npm")),
    // The index is appended to.
    mirror: { takes: /^_cacache$/, copies: /^_cacache\/index-v\d+\//, skips: /^_cacache\/tmp$/ },
    commands: calling("npm", "add|ci|clean-install|i|install|up|update"),
  },
  PNPM_STORE,
  {
    name: `${GENERAL}/pnpm`,
    original: ({ cache }) => join(cache, "pnpm"),
    redirect: () => ({}),
    mirror: { takes: /metadata/ },
    commands: PNPM_INSTALLS,
  },
  {
    name: `${GENERAL}/yarn`,
    original: ({ cache, environment }) => environment.YARN_CACHE_FOLDER || join(cache, "yarn"),
    // To Yarn 2 and later, the variable would override a cache that the project has checked in.
    redirect: (path, { environment }): Environment => environment.YARN_CACHE_FOLDER ? { YARN_CACHE_FOLDER: path } : {},
    mirror: { takes: /^v\d+$|\.zip$/, skips: /^v\d+\/\.tmp$/, linksWhole: /^v\d+\/[^/]+$/ },
    commands: /\byarn\b/,
  },
  {
    name: "yarn",
    ...named("YARN_GLOBAL_FOLDER", ({ home }) => join(home, ".yarn/berry")),
    mirror: { takes: /^(cache|metadata)$/, skips: /\.gitignore$/ },
    commands: /\byarn\b/,
    isMovedOnlyWhenNeeded: true,
  },
  {
    name: "pip",
    ...named("PIP_CACHE_DIR", ({ cache }) => join(cache, "pip")),
    mirror: { takes: /^(http(-v\d+)?|wheels)$/, skips: /\.lock$/ },
    commands: PIP_INSTALLS,
  },
  PYTHON_USER_BASE,
  {
    name: "uv",
    ...named("UV_CACHE_DIR", ({ cache }) => join(cache, "uv")),
    // A symlink into the temp folder would not outlast the run, and a hard link to the user's cache is refused.
    redirect: (path) => ({ UV_CACHE_DIR: path, UV_LINK_MODE: "copy" }),
    mirror: {
      takes: /^(archive|flat-index|sdists|simple|wheels)-v\d+$/,
      linksWhole: /^sdists-.*\/src$/,
      skips: /\.(lock|git|gitignore)$/,
    },
    // uv copies from no linked folder, so each file needs a link. That is too slow to do for every `uv run`.
    commands: calling("uv", "add|build|install|lock|remove|sync"),
  },
  MAVEN_HOME,
  {
    name: "gradle",
    ...named("GRADLE_USER_HOME", ({ home }) => join(home, ".gradle")),
    mirror: {
      takes: /^(gradle\.properties|init\.d|init\.gradle(\.kts)?|jdks|wrapper|caches)$/,
      linksWhole: /^wrapper\/dists\/[^/]+\/[^/]+\/[^/]+$|^jdks\/[^/]+$/,
      copies: /^caches\/modules-2\/metadata-/,
      skips: /\.(lck|lock)$|gc\.properties$|^caches\/(?!modules-2)/,
    },
    commands: /\bgradlew?\b/,
    projectFiles: ["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"],
    isMovedOnlyWhenNeeded: true,
  },
  { name: "go-build", ...named("GOCACHE", ({ cache }) => join(cache, "go-build")) },
  {
    name: "go/pkg/mod",
    ...named(
      "GOMODCACHE",
      ({ home, environment }) => join(environment.GOPATH?.split(":")[0] || join(home, "go"), "pkg/mod"),
    ),
    // The checksum database and `go install` write under GOPATH.
    redirect: (path) => ({ GOMODCACHE: path, GOPATH: join(path, "../..") }),
    mirror: { takes: /./, linksWhole: /@v\d[^/]*$/, copies: /\/@v\/list$/, skips: /\block$|^cache\/vcs$/ },
    commands: calling("go", "build|generate|get|install|list|mod|run|test|tool|vet|work"),
    projectFiles: ["go.mod", "go.work"],
    isMovedOnlyWhenNeeded: true,
  },
  {
    name: "cargo",
    ...named("CARGO_HOME", ({ home }) => join(home, ".cargo")),
    mirror: {
      takes: /^(bin|config(\.toml)?|credentials(\.toml)?|git|registry)$/,
      linksWhole: /^(registry\/src|git\/checkouts)\/[^/]+\/[^/]+$/,
      copies: /^registry\/index\/|^git\/db\/[^/]+\/(?!objects\/)/,
    },
    commands: /\bcargo\s/,
    projectFiles: ["Cargo.toml"],
    isMovedOnlyWhenNeeded: true,
  },
];

/** Folders under the general cache that hold what was installed, which could not be fetched again without a network. */
export const INSTALLED_IN_CACHE = {
  COREPACK_HOME: "node/corepack",
  CYPRESS_CACHE_FOLDER: "Cypress",
  DENO_DIR: "deno",
  HF_HOME: "huggingface",
  PLAYWRIGHT_BROWSERS_PATH: "ms-playwright",
  POETRY_VIRTUALENVS_PATH: "pypoetry/virtualenvs",
};

/** Toolchains whose path is written into what they build, where a path in the temp folder would not outlast the run. */
export const INSTALLED_IN_HOME = {
  RUSTUP_HOME: ".rustup",
  UV_PYTHON_INSTALL_DIR: ".local/share/uv/python",
};
