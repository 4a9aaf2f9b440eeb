// Prints the results of graphql-http's audit of a server.
import { auditServer } from "graphql-http";
import { authorization, url } from "./connection.js";

const results = await auditServer({
  url: url.href,
  fetchFn: (target, options) => fetch(target, { ...options, headers: { ...options?.headers, ...authorization } }),
});
console.log(JSON.stringify(results.map(({ name, status, reason }) => ({ name, status, reason }))));
