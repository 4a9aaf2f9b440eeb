// Calls one tool with the MCP TypeScript SDK, which shares no code with the server, and prints its result.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { authorization, url } from "./connection.js";

const [name, input] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", url), { requestInit: { headers: authorization } }));
await client.listTools(); // the SDK checks their shape
const result = await client.callTool({ name, arguments: JSON.parse(input) });
await client.close();
console.log(result.content[0].text);
