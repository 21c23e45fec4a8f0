// Lets a test drive the official MCP client: each line of input is an order, and gets a line back.
// Usage: client.mjs NODE_MODULES legacy|modern stdio|streamable-http|sse SNODO serve ARGS...
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { listen } from "./server.mjs";

const [modules, era, transport, ...command] = process.argv.slice(2);
const require = createRequire(`${modules}/`);
const mcp = require("@modelcontextprotocol/client");

async function openTransport() {
  if (transport === "stdio") {
    const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");
    return new StdioClientTransport({ command: command[0], args: command.slice(1), env: process.env });
  }
  const { url, authorization } = await listen(command, transport);
  const Transport = transport === "sse" ? mcp.SSEClientTransport : mcp.StreamableHTTPClientTransport;
  return new Transport(url, { requestInit: { headers: { authorization } } });
}

const client = new mcp.Client(
  { name: "test", version: "1" },
  { versionNegotiation: { mode: era === "modern" ? { pin: "2026-07-28" } : "legacy" } },
);
await client.connect(await openTransport());

let latest;
const orders = {
  hello: () => ({
    version: client.getNegotiatedProtocolVersion(),
    name: client.getServerVersion().name,
    instructions: client.getInstructions(),
  }),
  list: async () => (await client.listTools()).tools.map((tool) => tool.name),
  read: async ({ uri }) => JSON.parse((await client.readResource({ uri })).contents[0].text),
  start(call) {
    const abort = new AbortController();
    const progress = [];
    const options = { signal: abort.signal, timeout: 200_000, onprogress: (note) => progress.push(note.message) };
    latest = { abort, progress, result: client.callTool(call, options).catch((error) => ({ thrown: error.message })) };
  },
  progress: () => latest.progress,
  cancel: () => latest.abort.abort(),
  finish: () => latest.result,
};

for await (const line of createInterface({ input: process.stdin })) {
  const { order, ...details } = JSON.parse(line);
  let answer;
  try {
    answer = await orders[order](details);
  } catch (error) {
    answer = { thrown: error.message };
  }
  console.log(JSON.stringify(answer ?? null));
}
await client.close();
process.exit(0);
