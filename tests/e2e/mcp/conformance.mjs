// Runs the official conformance suite against `snodo serve`, through a proxy that adds the token.
// Usage: conformance.mjs NODE_MODULES REVISION SNODO serve ARGS...
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { fileURLToPath } from "node:url";
import { listen } from "./server.mjs";

const [modules, revision, ...command] = process.argv.slice(2);
const { url, authorization } = await listen(command, "streamable-http");

const proxy = createServer((incoming, outgoing) => {
  const onward = request(url, { method: incoming.method, headers: { ...incoming.headers, authorization }, agent: false });
  onward.on("response", (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)));
  onward.on("error", () => outgoing.destroy());
  outgoing.on("close", () => onward.destroy());
  incoming.pipe(onward);
});
await once(proxy.listen(0, "127.0.0.1"), "listening");

const suite = spawn(
  process.execPath,
  [
    `${modules}/@modelcontextprotocol/conformance/dist/index.js`,
    "server",
    ...["--url", `http://127.0.0.1:${proxy.address().port}/mcp`],
    ...["--requirements", revision],
    ...["--expected-failures", fileURLToPath(new URL(`expected-failures-${revision}.yml`, import.meta.url))],
  ],
  { stdio: "inherit" },
);
const [code] = await once(suite, "exit");
process.exit(code ?? 1);
