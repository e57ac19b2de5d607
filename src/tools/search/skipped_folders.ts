/**
 * Folders of dependencies and caches, skipped with or without an ignore file. A search enters one only if it is named.
 */
export const SKIPPED_FOLDERS: readonly string[] = [
  ".git",
  "node_modules",
  ".venv",
  "venv",
  "__pycache__",
  ".tox",
  ".next",
  ".nuxt",
  ".cache",
  ".pytest_cache",
  ".mypy_cache",
  ".ruff_cache",
];
