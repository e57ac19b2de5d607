// Runs in a network namespace of its own, where the kernel's counters show every attempt to reach anything.
import { raiseLoopback } from "../../src/sandbox/linux/namespace_holder.ts";
import { callTool, say } from "../support/model_server.ts";
import { project } from "../support/program.ts";

/** The table has a line of names and then one of values for each protocol. */
function counter(protocol, name) {
  const [names, values] = Deno.readTextFileSync("/proc/self/net/snmp").split("\n")
    .filter((line) => line.startsWith(`${protocol}:`)).map((line) => line.split(" "));
  return Number(values[names.indexOf(name)]);
}

raiseLoopback([]);
await using task = await project({ replies: [callTool("search_file_content", { pattern: "needle" }), say("Found.")] });
const { code } = await task.agentao(["run", "--prompt", "Find the needle"]);
const version6 = await Deno.readTextFile("/proc/self/net/snmp6").catch(() => "");
const sum6 = (name) => Number(version6.match(`${name}\\s+(\\d+)`)?.[1] ?? 0);

console.log(JSON.stringify({
  code,
  unroutable: counter("Ip", "OutNoRoutes") + sum6("Ip6OutNoRoutes"),
  refused: counter("Tcp", "AttemptFails"),
  datagrams: counter("Udp", "OutDatagrams") + sum6("Udp6OutDatagrams"),
}));
