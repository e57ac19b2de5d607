export { createParser } from "npm:eventsource-parser@3.1.2";
