import { lines, type SmallTask } from "./small_task.ts";

const limits = Array.from({ length: 120 }, (_, index) => `queue_${index + 1}=${(index * 37) % 90 + 10}`);

export const EDITS: readonly SmallTask[] = [
  {
    kind: "edit",
    name: "change-a-value",
    prompt: "In server.conf, change the port from 8080 to 9090.",
    files: { "server.conf": lines("host = localhost", "port = 8080", "workers = 4") },
    solution: [{ file: "server.conf", from: "8080", to: "9090" }],
  },
  {
    kind: "edit",
    name: "append-a-line",
    prompt: "Add the line `coverage/` to the end of ignore.txt.",
    files: { "ignore.txt": lines("build/", "*.log") },
    solution: [{ file: "ignore.txt", from: "*.log\n", to: "*.log\ncoverage/\n" }],
  },
  {
    kind: "edit",
    name: "delete-a-line",
    prompt: "Delete the line that prints DEBUG from deploy.sh.",
    files: { "deploy.sh": lines("set -e", 'echo "DEBUG: $PWD"', "echo deployed") },
    solution: [{ file: "deploy.sh", from: 'echo "DEBUG: $PWD"\n', to: "" }],
  },
  {
    kind: "edit",
    name: "every-occurrence",
    prompt: "In guide.md, replace every `colour` with `color`.",
    files: { "guide.md": lines("Pick a colour.", "A dark colour needs light text.", "Save the colour.") },
    solution: [{ file: "guide.md", from: "colour", to: "color" }],
  },
  {
    kind: "edit",
    name: "one-of-two",
    prompt: "In app.ini, set the timeout of the cache section to 5. The database's timeout stays as it is.",
    files: { "app.ini": lines("[database]", "timeout = 30", "", "[cache]", "timeout = 30") },
    solution: [{ file: "app.ini", from: "[cache]\ntimeout = 30", to: "[cache]\ntimeout = 5" }],
  },
  {
    kind: "edit",
    name: "long-file",
    prompt: "In limits.conf, set queue_87 to 500.",
    files: { "limits.conf": lines(...limits) },
    solution: [{ file: "limits.conf", from: limits[86]!, to: "queue_87=500" }],
  },
  {
    kind: "edit",
    name: "rename-across-files",
    prompt: "Rename the shell function log_msg to log_line, in every file.",
    files: {
      "lib/log.sh": lines("log_msg() {", '  echo "$1" >&2', "}"),
      "start.sh": lines(". ./lib/log.sh", "log_msg starting"),
      "stop.sh": lines(". ./lib/log.sh", "log_msg stopping"),
    },
    solution: ["lib/log.sh", "start.sh", "stop.sh"].map((file) => ({ file, from: "log_msg", to: "log_line" })),
  },
];
