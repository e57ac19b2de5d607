// What the host and the supervisor's Worker say to each other.

/** An address outside the sandbox that commands may connect to. With `relayPort`, our relay takes the connection. */
export type Route = { address: string; port: number; relayPort?: number };

export type SupervisorTask = {
  /** The descriptor on which the kernel reports the commands' calls. The host closes it. */
  listener: number;
  /** A descriptor that becomes readable when the supervisor has to stop. */
  stopSignal: number;
  /** The real paths at or below which attributes may change, and Unix sockets may be reached. */
  writable: readonly string[];
  /** Whether the attributes of files in /dev/shm may change too. */
  sharedMemory: boolean;
  routes: readonly Route[];
  /** Which Unix sockets are open. With `backend`, commands make their own, and the back end judges them. */
  unixSockets: "writable" | "all" | "backend";
};

export type SupervisorReport = "serving" | "stopped";
