// An MCP server made with the official SDK. With a port as its argument it speaks Streamable HTTP.
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
const { z } = require("zod");

const say = (text) => ({ content: [{ type: "text", text }] });
const server = new McpServer({ name: "tools", version: "1" });
server.registerTool("add", { inputSchema: { a: z.number(), b: z.number() } }, async ({ a, b }) => {
  if (!process.argv[2]) await server.server.ping();
  return say(`sum ${a + b}, key ${process.env.KEY}`);
});
server.registerTool("touch.file", {}, () => {
  require("fs").writeFileSync("touched", "");
  throw new Error("as scripted");
});

if (process.argv[2]) {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => "one" });
  server.connect(transport);
  require("http")
    .createServer((request, response) => transport.handleRequest(request, response))
    .listen(Number(process.argv[2]), "127.0.0.1");
} else {
  server.connect(new StdioServerTransport());
}
