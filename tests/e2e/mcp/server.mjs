// Starts `snodo serve` over HTTP for the scripts beside this one.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";

// `command` is the whole command line but for the transport.
export async function listen([program, ...args], transport) {
  const child = spawn(program, [...args, "--transport", transport, "--port", "0", "--json"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  process.on("exit", () => child.kill());
  let printed = "";
  for await (const bytes of child.stdout) if ((printed += bytes).endsWith("}\n")) break;
  const { url, token_source } = JSON.parse(printed);
  return { url: new URL(url), authorization: `Bearer ${readFileSync(token_source, "utf8").trim()}` };
}
