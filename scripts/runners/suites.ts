// The tests that are run apart from the others, or repeated on other runners.

/** These start the program hundreds of times, or drive large programs of other projects. Only `--all` runs them. */
export const SLOW_SUITES: readonly string[] = [
  "tests/e2e/batch_renewal_test.ts",
  "tests/e2e/batch_workspaces_test.ts",
  "tests/e2e/candidates_parallel_test.ts",
  "tests/e2e/harbor_test.ts",
  "tests/e2e/image_text_test.ts",
  "tests/e2e/issue_to_pull_request_test.ts",
  "tests/e2e/proof_property_test.ts",
  "tests/e2e/proof_runners_test.ts",
  "tests/e2e/proof_test.ts",
  "tests/e2e/toolchains_test.ts",
  "tests/forge/gitea_test.ts",
  "tests/scripts/eval_test.ts",
];

/** Each runs the program as root and as an ordinary user. */
export const SANDBOX_SUITES: readonly string[] = [
  "tests/e2e/sandbox_confinement_test.ts",
  "tests/e2e/sandbox_work_test.ts",
];

/** These have nothing to test under gVisor, which has no seccomp listeners. */
export const SUPERVISOR_SUITES: readonly string[] = ["tests/e2e/sandbox_services_test.ts"];

export const PLATFORM_SUITE = "tests/e2e/platform_test.ts";

export const TEST_FLAGS: readonly string[] = ["test", "--allow-all", "--no-check"];
