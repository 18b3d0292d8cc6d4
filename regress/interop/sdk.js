// node sdk.js v1|v2|v2-modern URL TOKEN, or node sdk.js v1|v2|v2-modern COMMAND...
// Uses a server through an official SDK, and prints what it saw as JSON.
"use strict";

const [kind, target, ...rest] = process.argv.slice(2);

const sdk = kind === "v1" ? {
  ...require("@modelcontextprotocol/sdk/client/index.js"),
  ...require("@modelcontextprotocol/sdk/client/streamableHttp.js"),
  ...require("@modelcontextprotocol/sdk/client/stdio.js"),
} : {
  ...require("@modelcontextprotocol/client"),
  ...require("@modelcontextprotocol/client/stdio"),
};

function transport() {
  if (!target.startsWith("http"))
    return new sdk.StdioClientTransport({ command: target, args: rest });
  return new sdk.StreamableHTTPClientTransport(new URL(target), {
    requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } },
  });
}

async function main() {
  const client = new sdk.Client({ name: `sdk-${kind}`, version: "1" },
    kind === "v2-modern" ?
      { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {});
  const errors = [];
  client.onerror = (error) => errors.push(String(error));
  await client.connect(transport());

  const query = (sql) => client.callTool({ name: "query", arguments: { sql } });
  const seen = {
    revision: client.getNegotiatedProtocolVersion?.(),
    instructions: client.getInstructions(),
    tools: (await client.listTools()).tools,
    parallel: await Promise.all(
      Array.from({ length: 12 }, (_, n) => query(`SELECT ${n}, '猫'`))),
    refused: await query("DROP TABLE items"),
    unknown: await client.callTool({ name: "none" }).catch((e) => e.code),
    errors: [...errors],
  };
  await client.close();
  console.log(JSON.stringify(seen));
}

main();
