// The tests that are repeated on other runners.

/** Each runs the program as root and as an ordinary user. */
export const SANDBOX_SUITES: readonly string[] = [
  "tests/e2e/sandbox_confinement_test.ts",
  "tests/e2e/sandbox_work_test.ts",
];

/** These have nothing to test under gVisor, which has no seccomp listeners. */
export const SUPERVISOR_SUITES: readonly string[] = ["tests/e2e/sandbox_services_test.ts"];

export const PLATFORM_SUITE = "tests/e2e/platform_test.ts";

export const TEST_FLAGS: readonly string[] = ["test", "--allow-all", "--no-check"];
