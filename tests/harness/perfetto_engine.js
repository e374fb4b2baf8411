// Usage: node perfetto_engine.js FOLDER <REQUESTS >REPLIES
// Runs Perfetto's trace processor, which expects to be a web worker, on a stream of its protobuf messages.
const fs = require("fs");
const vm = require("vm");

process.chdir(process.argv[2]);
globalThis.self = globalThis;
globalThis.location = { href: "" };
globalThis.importScripts = () => {};
globalThis.XMLHttpRequest = class {
  open(_method, file) {
    this.response = fs.readFileSync(file);
  }
  send() {}
};
console.log = console.error;
vm.runInThisContext(fs.readFileSync("engine_bundle.js", "utf8"));

const port = { postMessage: (reply) => process.stdout.write(reply) };
self.onmessage({ data: port });
setImmediate(() => port.onmessage({ data: fs.readFileSync(0) }));
