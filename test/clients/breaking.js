// Prints what would break a client of the schema in a file, were it pointed at the server.
import { readFileSync } from "node:fs";
import { assertValidSchema, buildClientSchema, buildSchema, findBreakingChanges, findDangerousChanges, getIntrospectionQuery } from "graphql";
import { authorization, url } from "./connection.js";

const response = await fetch(url, {
  method: "POST",
  headers: { ...authorization, "Content-Type": "application/json" },
  body: JSON.stringify({ query: getIntrospectionQuery() }),
});
const served = buildClientSchema((await response.json()).data);
assertValidSchema(served);

const contract = buildSchema(readFileSync(process.argv[2], "utf8"));
const changedDefaults = findDangerousChanges(contract, served).filter(({ type }) => type === "ARG_DEFAULT_VALUE_CHANGE");
console.log(JSON.stringify([...findBreakingChanges(contract, served), ...changedDefaults]));
