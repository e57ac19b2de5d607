export const SUPERVISOR_FILE = "supervisor.js";
