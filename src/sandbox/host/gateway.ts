// All that a host list opens to commands: the HTTP proxy, plain TCP to each listed port, and those services' names.
// The host serves them, and either the holder or the supervisor leads the commands' connections there.
import { join } from "node:path";
import type { Environment } from "../../base/json.ts";
import { tryReadText } from "../../os/files.ts";
import type { Forward } from "../linux/namespace_holder.ts";
import { PROXY_PORT } from "../plan/command_environment.ts";
import type { Confinement } from "../plan/confinement.ts";
import { listServices, needsNameServer, type Service } from "../plan/host_list.ts";
import { isLoopback, LOOPBACK } from "../supervisor/addresses.ts";
import type { Route } from "../supervisor/task.ts";
import { forward, type Serve, type Server, startServer } from "./connections.ts";
import { nameServerAddresses, RESOLVER_OPTION, serveNames } from "./name_server.ts";
import { type ProxyOptions, serveProxy } from "./proxy.ts";

const DNS_PORT = 53;

export class Gateway {
  /** For the holder of a network namespace. The proxy comes first. */
  readonly forwards: Forward[] = [];
  /** For the supervisor. */
  readonly routes: Route[] = [];
  /** What commands need in their environment, beyond the proxy's address. */
  variables: Environment = {};
  readonly #confinement: Confinement;
  readonly #options: ProxyOptions;
  readonly #servers: Server[] = [];

  constructor(confinement: Confinement, options: ProxyOptions) {
    this.#confinement = confinement;
    this.#options = options;
  }

  /** `close` is due also if this throws. */
  open(): void {
    this.#serve(LOOPBACK, PROXY_PORT, serveProxy(this.#options));
    const services = listServices(this.#options.hosts, tryReadText("/etc/hosts") ?? "");
    for (const service of services) {
      const { address, port } = service;
      // Without a namespace, the commands' loopback is the host's.
      const isDirect = this.#confinement.supervised.sockets && isLoopback(address) && !needsNameServer(service);
      if (isDirect) this.routes.push({ address, port });
      else this.#serve(address, port, relayTo(service));
    }
    const named = services.filter(needsNameServer);
    if (named.length === 0) return;
    for (const address of nameServerAddresses(tryReadText("/etc/resolv.conf") ?? "")) {
      this.#serve(address, DNS_PORT, serveNames(named));
    }
    this.variables = { RES_OPTIONS: `${this.#options.environment.RES_OPTIONS ?? ""} ${RESOLVER_OPTION}`.trim() };
  }

  async close(): Promise<void> {
    await Promise.all(this.#servers.map((server) => server.close()));
  }

  /** Serves the commands' connections to this address and port. */
  #serve(address: string, port: number, serve: Serve): void {
    const { supervised, privateFolder } = this.#confinement;
    let listener: Deno.Listener;
    if (supervised.sockets) {
      const relay = listener = Deno.listen({ hostname: LOOPBACK, port: 0 });
      this.routes.push({ address, port, relayPort: relay.addr.port });
    } else {
      const socket = join(privateFolder, `${crypto.randomUUID().slice(-8)}.sock`);
      listener = Deno.listen({ transport: "unix", path: socket });
      this.forwards.push({ address, port, socket });
    }
    this.#servers.push(startServer(listener, serve, this.#options.warn));
  }
}

function relayTo({ hostname, port }: Service): Serve {
  return async (client, opened, signal) => {
    const server = await Deno.connect({ hostname, port, signal });
    opened.push(server);
    // A database's small messages must not wait for an acknowledgement at each hop.
    for (const connection of [client, server]) {
      if (connection.localAddr.transport === "tcp") (connection as Deno.TcpConn).setNoDelay(true);
    }
    await Promise.all([forward(client, server), forward(server, client)]);
  };
}
