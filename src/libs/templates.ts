// This is the web build. The one for Node reads its WebAssembly from its own folder, which a bundle does not have.
export { Environment as TemplateEngine, initSync } from "npm:minijinja-js@2.11.0/dist/web/minijinja_js.js";
